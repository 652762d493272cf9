from msgspec import Struct, field

DEPENDENCIES = "dependencies"


class Dependencies(Struct, omit_defaults=True):
    """What came of the plugin's dependencies in one add, whether or not that worked."""

    # For each indirect dependency that is installed, the direct one that brought it.
    brought_by: dict[str, str] = field(default_factory=dict)
    # Optional ones that suit this platform and are not installed.
    optional_missing: list[str] = field(default_factory=list)
    # If a package was not served: whether it was asked of npm's default registry.
    default_registry: bool | None = None

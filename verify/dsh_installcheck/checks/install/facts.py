from msgspec import Struct, field

DEPENDENCIES = "dependencies"


class Dependencies(Struct, omit_defaults=True):
    """What became of the plugin's dependencies in one add, whether or not the add worked."""

    # For each indirect dependency that is installed, the direct one that brought it.
    brought_by: dict[str, str] = field(default_factory=dict)
    # The optional dependencies that suit this platform but are not installed.
    optional_missing: list[str] = field(default_factory=list)
    # If a package was not served, this says whether the request went to npm's default registry.
    default_registry: bool | None = None

"""The platforms that a manifest says its plugin is for."""

from dsh_installcheck.formats.manifest import Manifest

# dsh treats a list of platforms that holds any other name as a mistake.
DSH_PLATFORMS = (
    "aix",
    "android",
    "cygwin",
    "darwin",
    "freebsd",
    "haiku",
    "linux",
    "netbsd",
    "openbsd",
    "sunos",
    "win32",
    "wsl",
)
NODE_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "i686": "ia32", "armv7l": "arm"}


def excluding_declaration(manifest: Manifest, platform: str) -> str | None:
    """Quote the manifest field that excludes a recorded platform, such as linux-x86_64. WSL is recorded as Linux."""
    system, _, machine = platform.partition("-")
    if not machine:
        return None
    systems = manifest.table("dsh", "bundle").get("platforms")
    if isinstance(systems, list) and all(name in DSH_PLATFORMS for name in systems) and _leaves_out(systems, system):
        return f"dsh.bundle.platforms: {', '.join(systems)}"
    for field, actual in (("os", system), ("cpu", NODE_ARCHITECTURES.get(machine, machine))):
        declared = manifest.data.get(field) or []
        names = [str(name) for name in (declared if isinstance(declared, list) else [declared])]
        if _leaves_out(names, actual):
            return f"{field}: {', '.join(names)}"
    return None


def _leaves_out(names: list[str], actual: str) -> bool:
    """Whether a list excludes `actual` by npm's rules, in which `!` before a name excludes that name."""
    allowed = [name for name in names if not name.startswith("!")]
    return f"!{actual}" in names or (bool(allowed) and names != ["any"] and actual not in allowed)

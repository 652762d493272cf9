"""A catalogue of generated plugins with a known mix of faults, all visible at `--depth install`."""

from tests.support.plugins import plugin_files

# For each kind: the check that must report it, and how it is made.
KINDS = {
    "healthy": (None, lambda name: plugin_files(name)),
    "duplicate": ("rows.unique", lambda name: plugin_files(name, patch=f"- insert: [{{id: timer, name: '{name}'}}]")),
    "grouped": (
        None,
        lambda name: plugin_files(
            name, patch=f"- insert: [{{id: box, name: cordis:group, group: true, config: [{{id: a, name: '{name}'}}]}}]"
        ),
    ),
    "inert": ("packaging.no-bundle", lambda name: plugin_files(name, dsh={})),
    "unbuilt": ("packaging.not-built", lambda name: plugin_files(name, exports="./dist/index.js")),
    "patching": (
        None,
        lambda name: plugin_files(name, patch=f"- insert: [{{id: a, name: '{name}'}}]\n- {{id: hmr, disabled: true}}"),
    ),
    "invalid": ("packaging.patch", lambda name: plugin_files(name, patch="- insert:\n    - name: @unquoted/name\n")),
    "scripted": ("install.build-script", lambda name: plugin_files(name, scripts={"postinstall": "node -e 0"})),
    "local": ("packaging.local-dependency", lambda name: plugin_files(name, dependencies={"sibling": "workspace:*"})),
    "plain": (None, lambda name: plugin_files(name, version="2.0.0-rc.1")),
}


def publish_fleet(registry, count, scope=""):
    """Gives each plugin's name with the check that must fail it, or None."""
    expected = {}
    for number in range(count):
        kind = list(KINDS)[number % len(KINDS)]
        check, make = KINDS[kind]
        name = f"{scope}fleet-{number}-{kind}"
        registry.publish(make(name))
        expected[name] = check
    return expected


def causes(document):
    """Each plugin's first error, in the shape of `publish_fleet`'s answer."""
    assert all(cell["verdict"] != "inconclusive" for cell in document["cells"]), document
    return {
        cell["plugin"]["name"]: next(
            (found["check"] for found in cell["findings"] if found["severity"] == "error"), None
        )
        for cell in document["cells"]
    }


def comparable(document):
    return {
        cell["id"]: (
            cell["verdict"],
            cell["rows"],
            cell["plugin"],
            cell["host"],
            [f["check"] for f in cell["findings"] if f["check"] not in ("tool.rerun", "isolation.off")],
        )
        for cell in document["cells"]
    }

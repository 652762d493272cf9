"""The dump parser, against generated compositions."""

import yaml
from hypothesis import given
from hypothesis import strategies as st

from dsh_installcheck.formats.composition import parse_dump
from dsh_installcheck.formats.yamltree import Js

DECOYS = st.sampled_from(
    ["# == layer\n- id: decoy\n  name: decoy\n", "- id: x", "a: b", "'", "@scope/name", "中文", "true", "12"]
)
TEXT = st.one_of(DECOYS, st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1, max_size=12))
SETTINGS = st.dictionaries(TEXT, st.one_of(TEXT, st.just([{"id": "a-setting", "name": "not a row"}])), max_size=2)
LEAF = st.fixed_dictionaries({"name": TEXT}, optional={"id": TEXT, "config": SETTINGS, "disabled": st.booleans()})
ROW = st.recursive(
    LEAF,
    lambda rows: st.fixed_dictionaries(
        {"id": TEXT, "name": st.just("cordis:group"), "group": st.just(True), "config": st.lists(rows, max_size=3)}
    ),
    max_leaves=5,
)
LAYERS = st.lists(
    st.tuples(
        st.sampled_from(["base", "@scope/plugin", "<workspace>/a b.yml"]),
        st.booleans(),
        st.lists(ROW, min_size=1, max_size=3),
    ),
    max_size=3,
)


class BlockDumper(yaml.SafeDumper):
    """As js-yaml does, write text of several lines as a block, and use no aliases."""

    def ignore_aliases(self, data):
        return True


BlockDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else "'")
)


def walk(rows):
    for row in rows:
        yield row
        if row.get("group"):
            yield from walk(row["config"])


@given(LAYERS)
def test_every_row_is_found_once_in_its_layer(layers):
    text = "".join(
        f"# == {layer}{', patched by one, two' * patched}\n" + yaml.dump(rows, Dumper=BlockDumper, allow_unicode=True)
        for layer, patched, rows in layers
    )
    expected = [
        (
            row.get("id"),
            row["name"],
            layer,
            ("one", "two") if patched else (),
            None if row.get("group") else row.get("config"),
        )
        for layer, patched, rows in layers
        for row in walk(rows)
    ]

    assert [
        (row.id, row.name, row.layer, row.patched_by, row.fields.get("config")) for row in parse_dump(text)
    ] == expected


def test_expressions_stay_unevaluated_and_yaml_1_1_words_stay_text():
    (row,) = parse_dump("# == a\n- id: no\n  name: on\n  disabled: !!js >-\n    one ||\n    two\n")

    assert (row.id, row.name, row.fields) == ("no", "on", {"disabled": Js("one || two")})

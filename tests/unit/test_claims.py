import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_installcheck.formats.json_edit import set_member
from dsh_installcheck.formats.package import read_package
from dsh_installcheck.judge.claims import Support, review, review_ranges, supported_range
from tests.support.plugins import make_tarball
from tests.support.tool import NPM

DATA = st.recursive(
    st.sampled_from([1, "}", "中", None, []]),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@given(
    st.dictionaries(st.sampled_from("abc"), DATA, min_size=1),
    st.sampled_from(["\t", 2, 4]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_member_is_written_as_the_file_would_have_it(data, indent, line_end):
    def saved(value):
        return "\ufeff" + json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", line_end) + line_end

    def put(value, path):
        table = value if isinstance(value, dict) else {}
        return {**table, path[0]: put(table.get(path[0]), path[1:])} if path else "new"

    assert set_member(saved(data), "abc", "new") == saved(put(data, "abc"))


def test_hand_made_layout_is_left_alone():
    text = '{\n  "files": ["a", "b"],  "n": 1.50,\n  "dsh": { "bundle": "\\u4e2d" }\n}'

    assert set_member(text, ["dsh", "x"], 1) == text.replace('2d" }', '2d", "x": 1 }')


def test_contents_are_the_same_apart_from_what_evidence_writes(tmp_path):
    def contents(table="", **changes):
        readme = f"# Title\n<!-- dsh-installcheck:start -->\n{table}<!-- dsh-installcheck:end -->\n"
        return read_package(
            make_tarball(tmp_path / "p.tgz", **{"dsh": {}, "extra": {"README.md": readme}, **changes}), "p"
        ).contents_digest

    assert contents() == contents("| table |\n", dsh={"compatibility": {"dshReleases": {NPM: "compatible"}}})
    assert len({contents(), contents(version="1.0.1"), contents(code=""), contents(dsh={"client": {}})}) == 4


@pytest.mark.parametrize(
    ("cases", "depth", "excluded", "complaint"),
    [
        (["ok-plain"], "boot", {}, None),
        ([], "boot", {}, "no conclusive evidence"),
        (["ok-plain", "late-crash"], "boot", {}, "contradicts"),
        (["ok-plain"], "boot", {"@deepseek-ai/dsh": "^9"}, "own ranges exclude"),
        (["ok-plain"], "install", {}, "never starts the plugin"),
    ],
)
def test_compatible_needs_a_boot_that_passed(copy_of, cases, depth, excluded, complaint):
    copies = [copy_of(name) for name in cases]
    if depth == "install":
        for copy in copies:
            copy.make_shallow()
    results = [copy.judge() for copy in copies]

    remarks = list(review({NPM: "compatible"}, {NPM: Support(results, excluded)}, [NPM]))

    assert [(remark.severity, complaint in remark.message) for remark in remarks] == (
        [("error", True)] if complaint else []
    )


def test_the_stores_rules_are_warnings():
    declared = {"0.2.0-rc.2+": "unknown", "0.1.0": "yes", **{f"0.0.{n}": "unknown" for n in range(64)}}

    remarks = list(review(declared, {}, ["0.3.0"]))

    assert {remark.severity for remark in remarks} == {"warning"}
    for remark, text in zip(remarks, ("0.2.0-rc.2+", "'yes'", "more than 64", "blocks the plugin"), strict=True):
        assert text in remark.message


def test_stale_claims_only_make_the_store_ask_for_a_new_check():
    messages = [remark.message for remark in review({"0.1.0": "compatible"}, {}, ["0.3.0"])]

    assert len(messages) == 1 and messages[0].endswith("so the store asks for a new check.")


def test_the_range_that_the_evidence_supports(copy_of):
    good, bad = copy_of("ok-plain").judge(), copy_of("late-crash").judge()
    results = {"0.1.0": [good], "0.1.5": [], "0.1.10": [good], "0.2.0-rc.1": [good, bad], "0.2.0": [good]}
    support = {version: Support(own, {}) for version, own in results.items()}

    warning, note = review_ranges({"engines.dsh": ">=0.1.0"}, support)

    assert supported_range(support) == ">=0.1.0 <=0.1.10 || 0.2.0" and supported_range(support) in note.message
    assert warning.severity == "warning" and warning.message.startswith("The plugin fails on 0.2.0-rc.1, which its")
    support["0.2.0-rc.1"] = Support([bad], {"engines.dsh": supported_range(support)})
    assert list(review_ranges({"engines.dsh": supported_range(support)}, support)) == []

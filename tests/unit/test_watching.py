from dsh_installcheck.watching.news import News
from dsh_installcheck.watching.saves import Saves
from tests.support.plugins import write_folder
from tests.support.tool import WHEEL


def test_only_new_contents_of_the_plugins_own_files_count(tmp_path):
    write_folder(tmp_path, {"src/a.ts": "a", "b.js": "b", "c.js": "c"})
    saves = Saves([tmp_path], [tmp_path / "out"])
    others = ("node_modules/x.js", ".git/index", "out/log", "src/.a.ts.swp", "src/a.ts~", "src/#a.ts#", "4913")

    assert write_folder(tmp_path, {"b.js": "b", **dict.fromkeys(others, "")}) and saves.changed() == set()
    write_folder(tmp_path, {"src/a.ts": "b", "src/new/d.ts": "", ".npmignore": ""}).joinpath("c.js").unlink()
    assert {path.name for path in saves.changed()} == {"a.ts", "d.ts", ".npmignore", "c.js"}


def test_a_fault_is_not_mended_by_a_check_that_stopped_before_it(copy_of):
    names = ("second-start-fails", "export-removed", "ok-plain")
    news = News()

    first, second, third = ([line.split("]")[0] for line in news.of([copy_of(name, WHEEL).judge()])] for name in names)

    assert first == [] and {line.split()[0] for line in second} == {"Newly"}
    assert "Mended on dsh 0.2.1-rc.2 (wheel): [restart.failed" in third and len(third) == len(second) + 1

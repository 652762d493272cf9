"""`nox -l` lists the sessions. Only nox needs to be installed."""

import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent / "verify"))

from dsh_installcheck.nox import register

nox.options.sessions = ["lint", "tests"]
nox.options.default_venv_backend = "none"

register(default="example.toml", install=".")

ENVIRONMENT = Path(".nox", "dev").resolve()
JAVASCRIPT = Path("tests", "js").resolve()


def run(session: nox.Session, program: str, *arguments: str) -> None:
    """Run a program of the one development environment, which is made again when pyproject.toml changes."""
    programs, wanted = (
        ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin"),
        Path("pyproject.toml").read_bytes(),
    )
    made_from = ENVIRONMENT / "pyproject.toml"
    if not made_from.exists() or made_from.read_bytes() != wanted:
        session.run(sys.executable, "-m", "virtualenv", "--clear", str(ENVIRONMENT), silent=True)
        session.run(str(programs / "pip"), "install", "--editable", ".[dev]", silent=True)
        made_from.write_bytes(wanted)
    # The tests start the tool hundreds of times, and would compile it each time.
    session.run(str(programs / program), *arguments, env={"PYTHONDONTWRITEBYTECODE": None})


def install_javascript(session: nox.Session) -> None:
    """Install the packages of tests/js if its lock file has changed. Some of the Python tests use them too."""
    wanted = (JAVASCRIPT / "package-lock.json").read_bytes()
    made_from = JAVASCRIPT / "node_modules" / ".installed-from"
    with session.chdir(JAVASCRIPT):
        if not made_from.exists() or made_from.read_bytes() != wanted:
            session.run("npm", "ci", "--include=dev", silent=True)
            made_from.write_bytes(wanted)


def run_npm(session: nox.Session, script: str) -> None:
    install_javascript(session)
    with session.chdir(JAVASCRIPT):
        session.run("npm", "run", "--silent", script)


def run_tests(session: nox.Session, marks: str, afterwards: str) -> None:
    """Run the tests with these marks. After a whole run, check that they produced each check id that they should."""
    install_javascript(session)
    produced = ENVIRONMENT.with_name("produced-checks.txt")
    produced.unlink(missing_ok=True)
    session.env["DSH_INSTALLCHECK_TESTS_PRODUCED"] = str(produced)
    run(session, "pytest", "--numprocesses=2", "--dist=worksteal", "--durations=20", "-m", marks, *session.posargs)
    if not session.posargs:
        run(session, "pytest", "tests/afterwards", "-k", afterwards)


@nox.session
def tests(session: nox.Session) -> None:
    """All but the long tests, on real hosts, two at a time. Needs chromium, bubblewrap, git and locales."""
    if not session.posargs:
        run_npm(session, "test")
    run_tests(session, "not long", "quick_tests")


@nox.session
def long(session: nox.Session) -> None:
    """The tests that CI has no time for: every case in full, cold installs, the cluster and the workflows."""
    run_tests(session, "long", "long_tests")


@nox.session
def coverage(session: nox.Session) -> None:
    """Run the tests of `tests`, and report the branches that no process of theirs reached."""
    session.env["COVERAGE_FILE"] = str(ENVIRONMENT.with_name(".coverage"))
    install_javascript(session)
    run(session, "coverage", "erase")
    selection = session.posargs or ["-m", "not long"]
    run(session, "coverage", "run", "-m", "pytest", "--numprocesses=2", "--dist=worksteal", *selection)
    run(session, "coverage", "combine", "--quiet")
    run(session, "coverage", "report")


@nox.session
def unit(session: nox.Session) -> None:
    """The tests that need no host."""
    if not session.posargs:
        run_npm(session, "test")
    run(session, "pytest", "--numprocesses=2", "tests/unit", *session.posargs)


@nox.session
def wine(session: nox.Session) -> None:
    """The main job with Windows builds of Python and Node. Needs wine, wine64 and binutils-mingw-w64-x86-64."""
    run(session, "python", "-m", "tests.wine.prefix")
    run(session, "pytest", "tests/wine", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, strict mypy for each platform, the import contracts, actionlint, Biome and tsc."""
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")
    for platform in ("linux", "darwin", "win32"):
        run(session, "mypy", "--platform", platform, "--cache-dir", f".mypy_cache/{platform}")
    run(session, "lint-imports")
    run(session, "python", "-m", "tests.tools.lint_workflows")
    run_npm(session, "lint")
    run_npm(session, "types")


@nox.session
def bench(session: nox.Session) -> None:
    """Time the tool against bare dsh. Name parts after `--` to run only those."""
    run(session, "python", "-m", "tests.bench", *session.posargs)


@nox.session
def record(session: nox.Session) -> None:
    """Run every case on real hosts, and store the record that the judge's fast tests read."""
    run(session, "python", "-m", "tests.tools.record", *session.posargs)


@nox.session
def generate(session: nox.Session) -> None:
    """Rewrite the schema, docs/checks.md, this repository's workflows and the README's table."""
    run(session, "python", "-m", "tests.tools.generate")

"""The command line. Standard library only: `nox.py` uses it before anything is installed."""

import argparse
import re
from pathlib import Path
from typing import NoReturn

from dsh_installcheck import __version__
from dsh_installcheck.errors import EXIT_BAD_INPUT

EXIT_CODES = "Exit codes: 0 pass, 1 the plugin failed, 2 bad input, 3 inconclusive, 4 damaged evidence."
EXITS = {
    **dict.fromkeys(("run", "audit", "merge", "extract"), EXIT_CODES),
    "report": "Exits 0 whatever the verdict, and 4 for damaged evidence.",
    "claims": "Exits 1 for a `compatible` that the evidence does not support.",
    "changes": "Exits 1 if PLUGIN uses, unguarded, something that is gone, and 3 if that cannot be told.",
    "rehearse": "Exits 0 if the profile works there, 1 if something stands in the way, and 3 if that cannot be told.",
    "open": "Runs until it is interrupted. Exits 1 if the plugin keeps dsh from running.",
    "diff": "Exits 1 if a regressed or new cell fails.",
    "replay": "Exits 0 if the verdict reproduces, even a failure, 1 if it does not, and 3 if that cannot be told here.",
}
BUNDLE_HELP = "an archive, or its unpacked folder"
ISOLATE_HELP = "insist on the sandbox: without one, the result is inconclusive"
NO_FEATURES_HELP = "do not call the plugin's tools, commands and routes, nor press its controls"
TRUST_HELP = "run plugin code as you, outside the sandbox"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_BAD_INPUT, f"{self.prog}: {message} (see --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dsh-installcheck", description="Check a plugin on exact dsh releases.", epilog=EXIT_CODES)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, json: bool = False, out: bool = False) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        sub = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        sub.epilog = EXITS.get(name)
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON document")
        if out:
            sub.add_argument("--out", type=Path, metavar="DIR", help="where the bundle goes (default: evidence/runs)")
        return sub

    run = command("run", "install, boot and remove plugins on each host, and seal the evidence", json=True, out=True)
    _add_selection(run)
    _add_execution(run)

    opening = command("open", "run dsh with the plugin, and print the address of its page")
    _add_live_host(opening)
    option = opening.add_argument
    option("--build", action="store_true", default=None, help="build the plugin first, in a copy")
    option("--network", action="store_true", default=None, help="let the plugin reach the network from its sandbox")
    option("--trust-plugins", action="store_true", default=None, help=TRUST_HELP)
    option("--watch", action="store_true", help="install the plugin again whenever a file in it changes")
    _add_live_host(command("serve", "keep live hosts for a plugin's tests, whose library starts this"))
    command("library", "print the path of the library for tests in JavaScript")

    rehearse = command("rehearse", "try a release of dsh on a copy of your own profiles", json=True)
    rehearse.add_argument(
        "home",
        nargs="?",
        metavar="DSH_HOME",
        help="default: $DSH_HOME, else ~/.dsh and a desktop app's; it is only read",
    )
    rehearse.add_argument(
        "--host", metavar="HOST", help="a release such as 0.1.7-rc.2 or latest, or a range (default: your present dsh)"
    )
    rehearse.add_argument(
        "--profile", action="append", dest="profiles", metavar="NAME", help="repeats (default: all that have plugins)"
    )
    rehearse.add_argument(
        "--with", action="append", dest="additions", metavar="PLUGIN", help="a plugin to add; repeats"
    )
    rehearse.add_argument(
        "--from", dest="present", metavar="HOST", help="the dsh that you have now, if it is not found"
    )
    rehearse.add_argument("--no-browser", action="store_false", dest="browser", help="leave out the browser halves")
    rehearse.add_argument("--no-features", action="store_false", dest="features", help=NO_FEATURES_HELP)
    rehearse.add_argument(
        "--no-data", action="store_false", dest="data", help="leave out your settings, stored data and conversations"
    )
    rehearse.add_argument("--trust-plugins", action="store_true", help=TRUST_HELP)
    rehearse.add_argument("--jobs", type=_positive, metavar="N", help="hosts at once (default: the cores, at most 2)")
    rehearse.add_argument("--timeout", type=float, metavar="SECONDS", help="the deadline of each step, as for `run`")
    rehearse.add_argument("--out", type=Path, metavar="DIR", help="where the bundle goes (default: evidence/runs)")

    plan = command("plan", "list the cells that `run` would run; with --json, as a CI matrix", json=True)
    _add_selection(plan)
    plan.add_argument(
        "--freeze", type=Path, metavar="FILE", help="write the whole plan, versions pinned, for `run --plan`"
    )

    audit = command("audit", "check a bundle offline, and judge its raw record again", json=True)
    audit.add_argument("bundle", type=Path, metavar="BUNDLE", help=BUNDLE_HELP)

    report = command("report", "print a report of audited bundles")
    report.add_argument("bundles", type=Path, nargs="+", metavar="BUNDLE", help=BUNDLE_HELP)
    formats = ("markdown", "junit", "html", "site", "sarif", "github", "badge", "predicate")
    report.add_argument("--format", choices=formats, default="markdown", help="default: markdown")
    report.add_argument("--out", type=Path, metavar="DIR", help="with --format site: the folder to write it into")
    report.add_argument(
        "--bundle-url", action="append", metavar="URL", help="where readers can get the bundle; one for each, in order"
    )
    report.add_argument("--tool-url", metavar="URL", help="this tool's address (default: where pip got it from)")
    report.add_argument("--subject", type=Path, metavar="TARBALL", help="refuse evidence about any other tarball")
    report.add_argument("--update", type=Path, metavar="FILE", help="rewrite the marked section of a Markdown file")
    report.add_argument("--check", action="store_true", help="with --update: change nothing, and exit 1 if it is stale")

    claims = command("claims", "compare dsh.compatibility in package.json with the evidence", json=True)
    claims.add_argument("folder", type=Path, metavar="PLUGIN_DIR", help="the plugin's folder, or its tarball")
    claims.add_argument("bundles", type=Path, nargs="+", metavar="BUNDLE", help=BUNDLE_HELP)
    claims.add_argument("--trust-plugins", action="store_true", help="pack the folder as you, outside the sandbox")
    claims.add_argument("--write", action="store_true", help="update dshReleases and dshOperations")

    diff = command("diff", "say which cells regressed, were fixed or are new, and what moved", json=True)
    diff.add_argument("old", type=Path, metavar="OLD", help="the earlier bundle")
    diff.add_argument("new", type=Path, metavar="NEW", help="the later bundle")

    changes = command("changes", "list what went, moved or came in the host's API between two releases", json=True)
    changes.add_argument("old", metavar="OLD_HOST", help="a host, as for `run --host`")
    changes.add_argument("new", metavar="NEW_HOST", help="the host to move to")
    changes.add_argument(
        "plugin", nargs="?", metavar="PLUGIN", help="list only what this plugin uses; none of it is run"
    )
    changes.add_argument("--format", choices=("text", "markdown", "json"), default="text", help="default: text")

    replay = command("replay", "run a bundle's tarballs on its host locks again, and compare", json=True, out=True)
    replay.add_argument("bundle", type=Path, metavar="BUNDLE", help=BUNDLE_HELP)
    replay.add_argument("--isolate", action="store_true", help=ISOLATE_HELP)
    replay.add_argument("--trust-plugins", action="store_true", help=TRUST_HELP)
    replay.add_argument("--network", action="store_true", help="give the network to a cell that had it")
    replay.add_argument("--user-patch", metavar="FILE", help="the user's patch again, since a bundle does not hold it")
    replay.add_argument("--scenario", type=Path, metavar="FILE", help="the scenario again, for its `env` and patch")

    merge = command("merge", "join the shards of one plan into one bundle", json=True, out=True)
    merge.add_argument("bundles", type=Path, nargs="+", metavar="BUNDLE", help="each shard's bundle")

    extract = command("extract", "take one plugin's evidence out as a bundle of its own", json=True, out=True)
    extract.add_argument("bundle", type=Path, metavar="BUNDLE", help=BUNDLE_HELP)
    extract.add_argument("plugin", metavar="NAME", help="the package name, or NAME@VERSION")

    track = command("track", "keep one GitHub issue open while a cell fails, through the gh command")
    track.add_argument("bundle", type=Path, metavar="BUNDLE", help=BUNDLE_HELP)

    init = command("init", "write a plugin repository's scenario, noxfile and workflows")
    init.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="PLUGIN_DIR", help="default: .")
    init.add_argument("--host", action="append", dest="hosts", metavar="HOST", help="a host for the scenario; repeats")
    init.add_argument("--from", dest="source", metavar="URL", help="where the files install this tool from")
    systems = ("linux", "macos", "windows")
    init.add_argument(
        "--os", action="append", choices=systems, dest="systems", help="where pull requests are checked; repeats"
    )
    init.add_argument(
        "--no-features", action="store_false", dest="features", help="do not run the plugin to find its calls"
    )
    init.add_argument("--force", action="store_true", help="overwrite files that differ")

    cache = command("cache", "list or prune the cache, which DSH_INSTALLCHECK_CACHE moves", json=True)
    cache.add_argument("action", nargs="?", choices=("list", "prune"), default="list", help="default: list")
    cache.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="with prune: only what is unused that long"
    )
    return parser


def _add_selection(parser: argparse.ArgumentParser) -> None:
    """An option here whose `dest` is a scenario key overrides that key."""
    parser.usage = "%(prog)s [PLUGIN ...] [options]"
    parser.add_argument(
        "plugins", nargs="*", metavar="PLUGIN", help="a folder (default: .), tarball, registry spec, git address or URL"
    )
    cells = parser.add_argument_group("which cells").add_argument
    hosts = (
        "a version, dist-tag, range, wheel:VERSION, wheel:RANGE, path:FILE or `declared`;"
        " repeats (default: declared, else latest)"
    )
    cells("--host", action="append", dest="hosts", metavar="HOST", help=hosts)
    cells("--node", action="append", metavar="VERSION", help="a Node version, such as 22 or 24; repeats")
    cells("--scenario", type=Path, metavar="FILE", help="a scenario file, whose keys these options override")
    cells(
        "--plugins",
        type=Path,
        dest="plugin_list",
        metavar="FILE",
        help="a fleet: one plugin on each line, or a market index",
    )
    cells("--shard", type=_shard, metavar="I/N", help="only part I of N, counted from 1; `merge` joins the parts")
    cells(
        "--since",
        type=Path,
        action="append",
        metavar="BUNDLE",
        help="reuse its conclusive cells if their inputs match; repeats",
    )

    check = parser.add_argument_group("what to check").add_argument
    check(
        "--depth",
        choices=("scan", "install", "boot"),
        help="scan only reads the code; install is add, dump, remove, dump; boot (default) also starts dsh and uses it",
    )
    check(
        "--no-use", action="store_false", dest="use", default=None, help="start the plugin, but leave out its first use"
    )
    check("--build", action="store_true", default=None, help="build a folder or git checkout first, in a copy")
    check("--profile", metavar="NAME", help="default: each that the manifest declares, else web")
    check("--with", action="append", dest="neighbours", metavar="PLUGIN", help="a plugin to install first; repeats")
    check("--upgrade-from", metavar="PLUGIN", help="also upgrade from this older plugin, and roll back")
    check("--user-patch", metavar="FILE", help="a user's cordis.patch.yml to start from")
    check("--browser", action=argparse.BooleanOptionalAction, help="whether to run the browser half (default: yes)")
    check("--no-features", action="store_false", dest="features", default=None, help=NO_FEATURES_HELP)
    check("--only", metavar="FEATURE", help="repeat one feature or press, by its name in the result, and nothing else")
    check(
        "--resolve", choices=("released", "today"), help="the host's dependencies as released (default), or as of today"
    )
    check("--pnpm", metavar="VERSION", help="the pnpm that dsh runs: 10, 11, 12 (default) or a full version")
    check("--repeat", type=int, metavar="N", help="run each cell N times, and report disagreement as flaky")
    check("--fail-on", choices=("error", "warning"), help="the least severe finding that fails a cell (default: error)")
    check("--timeout", type=float, metavar="SECONDS", help="the deadline of each step (default: 120 to boot, else 600)")
    check("--late-window", type=float, metavar="SECONDS", help="how long to watch for a crash after start (default: 2)")
    check("--isolate", action="store_true", default=None, help=ISOLATE_HELP)
    check("--trust-plugins", action="store_true", default=None, help=TRUST_HELP)
    check(
        "--network", action="store_true", default=None, help="let the running plugin reach the network from its sandbox"
    )
    check("--no-cache", action="store_true", default=None, help="install everything afresh, in the temporary folder")


def _add_live_host(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option(
        "plugins", nargs="?", type=lambda spec: [spec], default=[], metavar="PLUGIN", help="as for `run` (default: .)"
    )
    option("--host", action="append", dest="hosts", metavar="HOST", help="as for `run`; the first of several is used")
    option("--scenario", type=Path, metavar="FILE", help="a scenario, for its hosts, settings and services")
    parser.set_defaults(plugin_list=None, profile=None, browser=None)


def _add_execution(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument_group("how to run").add_argument
    option("--jobs", type=_positive, metavar="N", help="hosts at once (default: the cores, at most 4)")
    option("--scheduler", metavar="ADDRESS", help="run the cells on this Dask cluster, instead of in local jobs")
    option("--disposable", action="store_true", help="this machine is thrown away, so check all without a sandbox")
    option("--plan", type=Path, metavar="FILE", help="run a plan frozen by `plan --freeze`")
    option("--watch", action="store_true", help="check the plugin's folder again whenever a file in it changes")
    option("--keep", action="store_true", help="keep the workspace as the cell failed, and print how to enter it")
    option(
        "--pack-destination", type=Path, metavar="DIR", help="also copy the tarball that was checked there, to publish"
    )


def _positive(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/8")
    return int(match[1]), int(match[2])

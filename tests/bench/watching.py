"""`run --watch`: how soon an error shows after a save, and what an hour of saves leaves behind."""

import itertools
import os
import shutil
import signal
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager

import psutil

from tests.support.tool import COMMAND, NPM, PLUGINS, WHEEL, eventually

SOUND = (PLUGINS / "ok-tool" / "index.js").read_text()
MISSING_EXPORT = f"import {{ gone }} from '@deepseek-ai/dsh-session'\n{SOUND}"
THROWS = SOUND.replace("export function apply(ctx) {", "export function apply(ctx) { ctx.tools.register(null.name)")
ROUNDS, HOUR = 5, 3600


@contextmanager
def watching(bench, host, *more):
    """Yield the tool's process, the lines that it prints, and a function that saves the plugin's code."""
    folder, lines, serial = bench.new_folder(), [], itertools.count()
    plugin = shutil.copytree(PLUGINS / "ok-tool", folder / "plugin")
    (temporary := folder / "tmp").mkdir()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": {**os.environ, "TMPDIR": str(temporary)}}
    process = subprocess.Popen(
        [*COMMAND, "run", plugin, "--watch", "--host", host, *more], cwd=folder, text=True, **options
    )
    stamped = ((time.perf_counter(), line) for line in process.stdout)
    threading.Thread(target=lines.extend, args=(stamped,), daemon=True).start()

    def save(code):
        assert not [line for _, line in lines if "Traceback" in line] and process.poll() is None, lines
        lines.clear()
        (plugin / "index.js").write_text(f"{code}// {next(serial)}\n")
        return time.perf_counter()

    try:
        moment_of(lines, "Watching")
        yield process, lines, save
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def moment_of(lines, text):
    return eventually(lambda: next((moment for moment, line in list(lines) if text in line), None), seconds=300)


def latency(bench):
    for host in (NPM, WHEEL):
        run = ("run", PLUGINS / "ok-tool", "--host", host)
        scan, whole = (
            statistics.median(bench.seconds(*run, *more) for _ in range(rounds))
            for more, rounds in ((["--depth", "scan"], ROUNDS), ([], 3))
        )
        with watching(bench, host) as (_, lines, save):
            for name, code, check, limit in (
                ("a missing export", MISSING_EXPORT, "[api.load]", 1.5 * scan),
                ("a throw at start", THROWS, "[boot.row-failed]", whole / 2),
            ):
                delays = []
                for _ in range(ROUNDS):
                    time.sleep(1)
                    saved = save(code)
                    delays.append(moment_of(lines, check) - saved)
                    moment_of(lines, "Watching")
                delay = statistics.median(delays)
                bench.report(f"{name} shows, on {host}", f"{delay:.2f} s", f"{limit:.2f} s", delay <= limit)


def hour(bench):
    """The pauses vary, so that checks are cancelled at every stage. Each tenth check is left to end."""
    with watching(bench, NPM, "--jobs", "1") as (process, lines, save):
        tool, samples, end = psutil.Process(process.pid), [], time.monotonic() + HOUR
        folder = next(bench.folder.glob("*/plugin")).parent
        for number, code in enumerate(itertools.cycle((SOUND, MISSING_EXPORT, SOUND, THROWS, SOUND)), 1):
            save(code)
            if number % 10:
                time.sleep(number * 0.737 % 9)
                continue
            moment_of(lines, "Watching")
            time.sleep(3)
            family, files = tool.children(recursive=True), [*folder.glob("tmp/*"), *folder.glob("evidence/runs/*")]
            samples.append((len(family), len(files), tool.num_fds(), tool.memory_info().rss // 10**6))
            if time.monotonic() > end:
                break
    (*early, small), (*late, large) = samples[0], map(max, zip(*samples, strict=True))
    value = f"processes, files, handles and MB: {samples[0]}, then at most {(*late, large)}"
    bench.report(f"{number} saves in an hour", value, "no growth", late == early and large < 1.1 * small)

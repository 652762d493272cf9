"""The `cache` command: list or prune the cache."""

import argparse
import time

from dsh_installcheck.commands.output import print_json
from dsh_installcheck.provision.cache.store import Store, default_cache
from dsh_installcheck.report.wording import counted
from dsh_installcheck.system.encoding import readable
from dsh_installcheck.system.scratch import sweep_abandoned


def main(arguments: argparse.Namespace) -> int:
    store, removed = Store(default_cache()), []
    if arguments.action == "prune":
        sweep_abandoned()
        removed = store.prune(arguments.older_than * 86400)
    entries = [
        {"kind": path.parent.name, "label": pointer.label, "bytes": pointer.size, "used": _day(path.stat().st_mtime)}
        for path, pointer in store.listing()
    ]
    if arguments.json:
        print_json(folder=readable(store.root), entries=entries, removed=[pointer.label for pointer in removed])
        return 0
    for pointer in removed:
        print(f"Removed {pointer.label} ({pointer.size / 1e6:.0f} MB)")
    for path, pointer in store.listing():
        print(f"{path.parent.name:8} {pointer.size / 1e6:6.0f} MB  used {_day(path.stat().st_mtime)}  {pointer.label}")
    print(f"{counted(len(entries), 'item')} in {store.root}")
    return 0


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))

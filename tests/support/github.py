"""A stand-in for `gh`, since no test may write to GitHub."""

import json
import sys

PROGRAM = """#!{python}
import json, pathlib, sys
state = pathlib.Path(__file__).with_name("state.json")
data = json.loads(state.read_text())
kind, verb, *words = sys.argv[1:]
data["calls"].append([kind, verb, *words])
if kind == "release":
    release = data.get("release")
    if verb == "create":
        data["release"] = "draft" if "--draft" in words else "immutable"
    elif release is None or (verb, release) == ("upload", "immutable"):
        sys.exit("HTTP 422" if release else "release not found")
    elif verb == "view":
        print(json.dumps(release == "immutable"))
elif verb == "list":
    print(json.dumps(data["issues"]))
elif verb == "create":
    data["issues"].append({{"number": 7, "title": words[0].removeprefix("--title="), "body": sys.stdin.read()}})
elif verb == "edit":
    data["issues"][0]["body"] = sys.stdin.read()
elif verb == "close":
    data["issues"].clear()
state.write_text(json.dumps(data))
"""


class GitHub:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "state.json").write_text('{"calls": [], "issues": []}')
        (folder / "gh").write_text(PROGRAM.format(python=sys.executable))
        (folder / "gh").chmod(0o755)

    def open_issue(self, title, body):
        issues = [{"number": 7, "title": title, "body": body}]
        (self.folder / "state.json").write_text(json.dumps(self.state | {"issues": issues}))

    def publish_immutable_release(self):
        (self.folder / "state.json").write_text(json.dumps(self.state | {"release": "immutable"}))

    @property
    def state(self):
        return json.loads((self.folder / "state.json").read_text())

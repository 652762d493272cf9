"""Small plugins, written on the spot."""

import gzip
import io
import json
import subprocess
import tarfile

HEALTHY = "export function apply() {}\n"
# dsh reads an event of a plugin's own type only while that plugin makes the type known.
MARKS_CONVERSATIONS = """
import { KNOWN_SESSION_EVENT_TYPES } from '@deepseek-ai/dsh-session'
KNOWN_SESSION_EVENT_TYPES.add('marker/mark')
export function apply(ctx) {
  ctx.on('session/event', (session, { type, data }) => {
    if (type === 'user/message' && JSON.stringify(data).includes('Mark this'))
      queueMicrotask(() => session.append('marker/mark', {}))
  })
}"""
# The start of a server half. `tool`, `command` and `route` each register a feature, and a brace must end it.
WITH_FEATURES = """
import fs from 'node:fs'
import { homedir } from 'node:os'
export const inject = ['tools', 'commands', 'webServer', 'skills', 'userQuestions', 'connection']
export function apply(ctx) {
const tool = (name, execute, properties = { text: { type: 'string' } }) => ctx.effect(() => ctx.tools.register({
  name, description: name, parameters: { type: 'object', properties, required: Object.keys(properties) }, execute,
  output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] } }))
const command = (name, handler) => ctx.commands.register({ name, description: name, handler })
const route = (path, handler) => ctx.effect(() => ctx.webServer.register({ kind: 'exact', path, handler }))
"""


def plugin_files(name="sample", code=HEALTHY, *, patch=None, extra=None, **manifest):
    package = {"name": name, "version": "1.0.0", "type": "module", "main": "index.js"}
    package |= {"dsh": {"bundle": {"patch": "./cordis.patch.yml"}}, **manifest}
    return {
        "package.json": json.dumps(package, indent=2) + "\n",
        "cordis.patch.yml": f"- insert:\n    - id: '{name}'\n      name: '{name}'\n" if patch is None else patch,
        "index.js": code,
        **(extra or {}),
    }


def write_folder(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def make_plugin(folder, *arguments, **options):
    return write_folder(folder, plugin_files(*arguments, **options))


def with_browser_half(name, body, inject=("slots",)):
    """Options for a plugin whose browser half runs `body`. `show(slot, id, component)` registers a view."""
    client = f"""window.__ModuleLoader__.load({{ id: '{name}', factory: (require) => ({{
inject: {list(inject)}, apply(ctx) {{ const {{ createElement: h, useEffect, useState }} = require('react')
const show = (name, id, view, more) =>
  ctx.slots.inject(name, () => ctx.slots.register({{ name, id, label: () => id, ...more }}, view))
{body}
}} }}) }})
"""
    exports = {".": "./index.js", "./client": "./client.js", "./package.json": "./package.json"}
    dsh = {"bundle": {"patch": "./cordis.patch.yml"}, "client": {"platform": "web"}}
    return {"extra": {"client.js": client}, "exports": exports, "dsh": dsh}


def rows_of(name, modules):
    """A patch with one row for each module, whose id is the module's stem."""
    return "- insert:\n" + "".join(f"    - {{id: {file.split('.')[0]}, name: {name}/{file}}}\n" for file in modules)


def tarball(files, top="package"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, text in files.items():
            data = text if isinstance(text, bytes) else text.encode()
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), 1, mtime=0)


def make_tarball(path, *arguments, **options):
    path.write_bytes(tarball(plugin_files(*arguments, **options)))
    return path


def commit_all(folder, tag):
    for words in ("init -q", "add .", "-c user.name=t -c user.email=t@example.test commit -qm one", f"tag {tag}"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)


def contents_of(folder):
    """Everything below a folder, with the bytes and the time of each file."""
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}

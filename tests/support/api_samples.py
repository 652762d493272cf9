"""Ways to write a use of the host. Each has the causes that the 0.2.1 wheel must give, and is sound on rc.8."""

import json

from tests.support.plugins import plugin_files

LIST, CALL_ID = "member sessionPersistence.listSnapshots", "@deepseek-ai/dsh-llm: export CallId"
EVENT, SLOT = "event agent/session-start", "slot settings.plugin.item"
ICON = "@deepseek-ai/dsh-client-ui-primitives: browser export IconPlusOutline16"
LLM, PRIMITIVES = "'@deepseek-ai/dsh-llm'", "'@deepseek-ai/dsh-client-ui-primitives'"
STORE = "ctx.sessionPersistence"


def server(body, top="", **files):
    code = f"{top}\nexport const inject = ['sessionPersistence']\nexport function apply(ctx) {{\n{body}\n}}\n"
    return {"index.js": code, **{name.replace("_", "."): text for name, text in files.items()}}


def browser(factory, **files):
    code = f"window.__ModuleLoader__.load({{id:'NAME',factory:{factory}}})"
    return {"client.js": code, **{name.replace("_", "."): text for name, text in files.items()}}


def starts(call):
    top = "import cp, { spawn, execFile } from 'node:child_process'\nimport { promisify } from 'node:util'"
    return server(call, top)


FOUND = {
    "alias": (server(f"const store = {STORE}, again = store\nagain.listSnapshots()"), [LIST]),
    "destructured": (server("const { sessionPersistence: { listSnapshots } } = ctx\nlistSnapshots()"), [LIST]),
    "parameter": ({"index.js": "export const apply = ({ sessionPersistence: s }) => s.listSnapshots()"}, [LIST]),
    "got": (server("ctx.get('sessionPersistence')?.listSnapshots()"), [LIST]),
    "service-tested": (server(f"if (!{STORE}) return\n{STORE}.listSnapshots()"), [LIST]),
    "other-member-tested": (server(f"if (typeof {STORE}.list === 'function') {STORE}.listSnapshots()"), [LIST]),
    "finally": (server(f"try {{ {STORE}.listSnapshots() }} finally {{}}"), [LIST]),
    "rethrown": (server(f"try {{ {STORE}.listSnapshots() }} catch (error) {{ throw error }}"), [LIST]),
    "after-the-try": (server(f"try {{ void {{ run: () => {STORE}.listSnapshots() }} }} catch {{}}"), [LIST]),
    "injected": (server("ctx.inject(['sessionPersistence'], (c) => c.sessionPersistence.listSnapshots())"), [LIST]),
    "computed": (server(f"{STORE}[METHOD]()", "const METHOD = 'listSnapshots'"), [LIST]),
    "chunk": (
        server(
            f"run({{ store: {STORE} }})",
            "import { a as run } from './barrel.js'",
            barrel_js="export * from './chunk.js'",
            chunk_js="function f({ store }) { store.listSnapshots() }\nexport { f as a }",
        ),
        [LIST],
    ),
    "class": (
        server(
            "new Keeper(ctx)",
            "class Keeper { #c; constructor(c) { this.#c = c }\n"
            "get store() { return this.#c.sessionPersistence }\nall() { return this.store.listSnapshots() } }",
        ),
        [LIST],
    ),
    "service-class": (
        {
            "index.js": "import { Service } from '@deepseek-ai/cordis'\nexport default class extends Service {\n"
            "static inject = ['apiProxy']\nconstructor(c) { super(c, 'mine') }\n"
            "all() { return this.ctx.sessionPersistence.listSnapshots() } }"
        },
        ["!service apiProxy", LIST],
    ),
    "commonjs": (
        {
            "index.js": "export * from './main.cjs'",
            "main.cjs": f"const llm = require({LLM})\nexports.apply = function (c) {{ llm.CallId(c.sessionPersistence"
            ".listSnapshots()) }",
        },
        [CALL_ID, LIST],
    ),
    "namespace": (server("llm.CallId('a')", f"import * as llm from {LLM}"), [CALL_ID]),
    "then": (server(f"import({LLM}).then(({{ CallId }}) => CallId('a'))"), [CALL_ID]),
    "create-require": (
        server(
            f"load({LLM}).CallId('a')",
            "import { createRequire } from 'module'\nconst load = createRequire(import.meta.url)",
        ),
        [CALL_ID],
    ),
    "static-chunk": (server("", "import './a.js'", a_js=f"export {{ CallId }} from {LLM}"), [f"!{CALL_ID}"]),
    "lazy-chunk": (server("import('./a.js')", a_js=f"import {{ CallId }} from {LLM}"), [CALL_ID]),
    "package": (server("", "import '@deepseek-ai/dsh-host-apiproxy'"), ["!package @deepseek-ai/dsh-host-apiproxy"]),
    "subpath": (server("import('@deepseek-ai/dsh-llm/invariant')"), ["package @deepseek-ai/dsh-llm/invariant"]),
    "nested-plugin": (server("ctx.plugin({ inject: ['apiProxy'], apply() {} })"), ["service apiProxy"]),
    "events": (server("for (const e of ['session/event', 'agent/session-start']) ctx.on(e, () => {})"), [EVENT]),
    "windows-file": (
        {"index.js": "\ufeff" + server(f"{STORE}.listSnapshots()")["index.js"].replace("\n", "\r\n")},
        [LIST],
    ),
    "minified": (
        browser(
            f"e=>{{var t={{exports:{{}}}},n=t.exports,s=m=>m;let r=s(e({PRIMITIVES}),1);const i=['slots'],k='settings."
            "plugin.item';function a(e){e.slots.register({name:k},()=>(0,r.IconPlusOutline16)())}"
            "return n.apply=a,n.inject=i,t.exports}"
        ),
        [ICON, SLOT],
    ),
    "esbuild": (
        browser(
            "r=>{var module={exports:{}},x={},put=(t,a)=>{};put(x,{apply:()=>a,inject:()=>i});module.exports=String(x);"
            "var i=['settingsScope'];function a(c){c.layout.openDetails()}return module.exports}"
        ),
        ["!browser service settingsScope", "browser member layout.openDetails"],
    ),
    "browser-chunk": (
        browser(
            "r=>({apply(){r.async('./client.more.js')}})",
            client_more_js="window.__ModuleLoader__.load({id:'NAME',chunk:'client.more.js',"
            f"factory:r=>{{r({PRIMITIVES}).IconPlusOutline16()}}}})",
        ),
        [ICON],
    ),
}

QUIET = {
    "typeof": server(f"if (typeof {STORE}.listSnapshots === 'function') {STORE}.listSnapshots()"),
    "in": server(f"const s = {STORE}\nreturn 'listSnapshots' in s ? s.listSnapshots() : s.list()"),
    "optional-call": server(f"{STORE}.listSnapshots?.()"),
    "coalesced": server("void (llm.ToolCallId ?? llm.CallId)('a')", f"import * as llm from {LLM}"),
    "and": server(f"{STORE}.listSnapshots && {STORE}.listSnapshots()"),
    "early-return": server(f"if (typeof {STORE}.listSnapshots !== 'function') return\n{STORE}.listSnapshots()"),
    "else": server(f"if ({STORE}.open) {STORE}.list()\nelse {STORE}.listSnapshots()"),
    "flag": server(f"const old = !{STORE}.open\nif (old) legacy()\nfunction legacy() {{ {STORE}.listSnapshots() }}"),
    "helper": server(f"const has = () => Boolean({STORE}.listSnapshots)\nif (has()) {STORE}.listSnapshots()"),
    "variable": server(f"const {{ listSnapshots }} = {STORE}\nif (listSnapshots) listSnapshots()"),
    "default": server(f"const {{ listSnapshots = () => [] }} = {STORE}\nlistSnapshots()"),
    "candidates": server(f"for (const f of [{STORE}.listSnapshots, {STORE}.list]) if (typeof f === 'function') f()"),
    "try": server(f"try {{ {STORE}.open() }} catch {{ {STORE}.listSnapshots() }}"),
    "caught-import": server("import('./old.js').catch(() => {})", old_js=f"import {{ CallId }} from {LLM}"),
    "version": server(f"if (process.env.DSH_VERSION < '0.2') {STORE}.listSnapshots()"),
    "optional-inject": server("ctx.inject(['apiProxy'], (c) => c.on('agent/session-start', () => c.apiProxy.x()))"),
    "both-names": server("ctx.on('credentials/updated', f)\nctx.on('credentials/record-updated', f)\nfunction f() {}"),
    "own-object": server("const sessionPersistence = { listSnapshots() {} }\nsessionPersistence.listSnapshots()"),
    "shadowed": server(f"[{{}}].map((ctx) => {STORE}.listSnapshots())"),
    "own-ctx": server("draw({})", "function draw(ctx) { ctx.settings.register(); ctx.on('agent/session-start') }"),
    "own-apply": server("", "new Proxy(() => {}, { apply(ctx) { ctx.settings.register() } })"),
    "shared-helper": server(
        f"f({STORE}, 0), f({{ listSnapshots() {{}} }}, 1)", "const f = (o, n) => n && o.listSnapshots()"
    ),
    "own-event": server(
        "ctx.on('agent/mine', () => {})\nctx.emit('agent/mine')\nctx.on('other-plugin/ready', () => {})"
    ),
    "own-service": server("ctx.provide('apiProxy', {})\nctx.plugin({ inject: ['apiProxy'], apply() {} })"),
    "own-member": server(f"{STORE}.listSnapshots = () => []\n{STORE}.listSnapshots()"),
    "unreached": server("", unused_js=f"import {{ CallId }} from {LLM}"),
    "only-text": server(f'// {STORE}.listSnapshots()\nvoid "import {{ CallId }} from {LLM}"'),
    "own-slot": browser(
        "()=>({apply(c){c.slots.register({name:'conversation.view',children:{'settings.mine':{}}});"
        "c.slots.register({name:'settings.mine'})}})"
    ),
    "shell": starts("spawn('npm', ['i'], { shell: process.platform === 'win32' })"),
    "exec": starts("cp.exec('npm i'), spawn('git', []), /a/.exec('npm')"),
    "by-platform": starts("if (process.platform === 'win32') spawn('cmd', ['/c', 'npm'])\nelse spawn('npm', [])"),
}

STARTS = {
    "namespace": (starts("cp.spawnSync('npx', ['x'], { stdio: 'pipe' })"), ["npx"]),
    "promisified": (starts("const run = promisify(execFile)\nrun('pnpm', ['i'])"), ["pnpm"]),
    "wrapper": (starts("const run = (program) => spawn(program, [], { shell: false })\nrun('dsh')"), ["dsh"]),
    "cmd": (starts("spawn(process.platform === 'win32' ? 'npm.cmd' : 'npm', [])"), ["npm.cmd"]),
}


def sample_files(name, files):
    files = {file: text.replace("NAME", name) for file, text in files.items()}
    package = plugin_files(name, extra=files)
    if "client.js" in files:
        manifest = json.loads(package["package.json"])
        manifest["dsh"]["client"] = {"platform": "web"}
        manifest["exports"] = {".": "./index.js", "./client": "./client.js", "./package.json": "./package.json"}
        package["package.json"] = json.dumps(manifest)
    return package

"""A user's dsh home, made with a real host's own commands."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from dsh_installcheck.formats.host_spec import parse_host
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import provide_tools
from dsh_installcheck.system.ports import reserved_port
from tests.support.leaks import leaked
from tests.support.plugins import WITH_FEATURES, make_tarball, with_browser_half

USER = Path(__file__).with_name("user.mjs")
SECRETS = {
    ".credentials.yaml": "planted-credential-4417",
    ".env": "planted-variable-9051",
    "settings.yaml": "planted-setting-2280",
    "sessions/--work--/session-1/session.jsonl": "planted-conversation-6634",
    "profiles/web/.npmrc": "planted-npm-token-7712",
}


def five_plugins(folder, tools=(1,), views=(3,)):
    """Each has a tool and a view. On the 0.2.1 wheel alone, the tools and the views with these numbers break."""
    gone = "import * as session from '@deepseek-ai/dsh-session'\n"
    calls = dict.fromkeys(tools, "Object.keys(session).includes('isJsonValue') ? text : fallBack(text)")
    icon = "h(require('@deepseek-ai/dsh-client-ui-primitives')[['IconPlus', 'Outline16'].join('')])"
    for number in range(5):
        name, answer = f"plugin-{number}", calls.get(number, "text")
        code = f"{gone}{WITH_FEATURES}tool('tool_{number}', async ({{ text }}) => {answer}) }}"
        content = f"[{icon}]" if number in views else "h('button', { onClick() {} }, 'Press')"
        view = f"show('conversation.view', 'Tab {number}', () => {content})"
        yield make_tarball(folder / f"{name}.tgz", name, code, **with_browser_half(name, view))


def commands_in(answer):
    return [line.strip() for line in answer.splitlines() if line.startswith("     ")]


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        usage = {"input_tokens": 1, "output_tokens": 1}
        events = {
            "message_start": {"message": {"id": "one", "role": "assistant", "content": [], "usage": usage}},
            "content_block_start": {"index": 0, "content_block": {"type": "text", "text": "Noted."}},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for kind, data in events.items():
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode())


class Home:
    def __init__(self, folder, cache, host, env=None):
        self.user, self.path, self.secrets = folder, folder / ".dsh", list(SECRETS.values())
        self._provisioner, self._env = Provisioner.open(cache, None), env or Network.of_variables().env
        self._tools = provide_tools(self._provisioner)
        folder.mkdir(parents=True, exist_ok=True)
        self.use(host)

    def use(self, host):
        """Install another dsh, as an upgrade does."""
        spec = parse_host(host)
        found = provide_host(self._provisioner, self._tools, HostRequest(spec.source, spec.value))
        self.command = found.command(self._tools)

    @property
    def env(self):
        path = os.pathsep.join([*map(str, self._tools.programs), os.defpath])
        return {**self._env, "PATH": path, "HOME": str(self.user), "DSH_TELEMETRY_DISABLED": "1"}

    def dsh(self, *words, **variables):
        done = subprocess.run(
            [*self.command, *map(str, words)], cwd=self.user, env=self.env | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def add(self, *plugins, profile="web"):
        """pnpm sorts what one command adds, so each has its own."""
        self.dsh("--profile", profile, "--dump-config")
        for plugin in plugins:
            self.dsh("plugin", "--profile", profile, "add", plugin)
        return self

    def work(self, profile="web", **orders):
        """Start dsh, do what user.mjs is told to, and return what it saw."""
        out, overlay = self.user / "seen.json", self.user / "user.yml"
        with reserved_port() as port:
            row = {"id": "user", "name": USER.as_uri(), "config": {"port": port, "out": str(out), **orders}}
            overlay.write_text(json.dumps([{"insert": [row]}]))
            variables = {"DEEPSEEK_BASE_URL": f"http://127.0.0.1:{port}", "DEEPSEEK_API_KEY": "scripted"}
            self.dsh("--profile", profile, "--patch", overlay, "--no-open", "--port", "0", **variables)
        return json.loads(out.read_bytes())

    def talk(self, *texts):
        """Hold one conversation for each text in the web profile, and return their ids."""
        ids = [f"session-{uuid.uuid4()}" for _ in texts]
        assert self.work(says=list(zip(ids, texts, strict=True)))["said"] == [{"kind": "completed"}] * len(texts)
        return ids

    def converse(self, prompt):
        """One turn of a host that speaks the Messages API. Gives the session's log."""
        with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            address = f"http://127.0.0.1:{model.server_port}"
            self.dsh("--profile", "headless", prompt, DEEPSEEK_BASE_URL=address, DEEPSEEK_API_KEY="scripted")
            model.shutdown()
        (log,) = self.path.glob("sessions/*/*/*.zstd")
        return log

    def patch(self, text, *secrets, file="profiles/web/cordis.patch.yml"):
        (self.path / file).write_text(text, "utf-8")
        self.secrets += secrets

    def follow(self, commands):
        script = [f'dsh() {{ {shlex.join(self.command)} "$@"; }}', *commands]
        subprocess.run(["sh", "-ec", "\n".join(script)], cwd=self.user, env=self.env, check=True)

    def follow_printed(self, answer):
        """Type each command of an answer into a shell, in which programs install below the user's folder."""
        (programs := self.user / "bin").mkdir()
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        variables = {"PATH": f"{programs}{os.pathsep}{self.env['PATH']}", "npm_config_prefix": str(self.user)}
        if home := re.search(r"DSH_HOME\. Set it to (.*)\.\n", answer):
            variables["DSH_HOME"] = home[1]
        script = "\n".join([*commands_in(answer), "dsh --version"])
        env = os.environ | self.env | variables
        return subprocess.run(
            ["sh", "-ec", script], cwd=self.user, env=env, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def start(self, *options):
        """The host, once it has printed its address."""
        argv = [*self.command, "--profile", "web", *options, "--no-open", "--port", "0"]
        host = subprocess.Popen(
            argv, cwd=self.user, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        assert any("dsh web:" in line for line in host.stdout), host.stderr.read()
        return host

    def state(self):
        statuses = ((path, path.lstat()) for path in self.user.rglob("*"))
        return {path: (status.st_ctime_ns, status.st_size, status.st_nlink) for path, status in statuses}

    def rehearse(self, tool, host, *arguments, plant=True):
        """Also proves that the home is as it was, that no secret got out, and that the bundle audits."""
        for name, secret in SECRETS.items() if plant else ():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(f"# {secret}\n")
            (self.path / name).chmod(0o600)
        # Two tests run at once, so neither has a spare core. A later --jobs overrides this one.
        before, earlier = self.state(), set(tool.cwd.glob("out/*.tar.gz"))
        ran = tool("rehearse", self.path, *["--host", host] * bool(host), "--out", "out", "--jobs", 1, *arguments)
        assert self.state() == before
        (bundle,) = set(tool.cwd.glob("out/*.tar.gz")) - earlier or [None]
        assert bundle, ran.err
        with tarfile.open(bundle) as archive:
            stored = b"".join(archive.extractfile(member).read() for member in archive).decode(errors="replace")
        assert leaked(self.secrets, (stored + ran.out + ran.err).encode()) == []
        assert str(self.user) not in stored
        assert tool("audit", bundle).code == ran.code
        return ran

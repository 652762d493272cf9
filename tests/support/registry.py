"""An npm registry on loopback, which can misbehave."""

import base64
import hashlib
import json
import socket
import ssl
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import trustme

from tests.support.plugins import tarball

DAY = 86400


class Registry:
    def __init__(self, certificate_folder=None):
        self.credentials = set()
        self.packages, self.tarballs, self.requests = {}, {}, []
        self.token, self.with_times, self.retry_after = None, True, None
        # (text in the path, fault, how many times): a status, "reset", "stall", "sign-in" or "wrong-bytes".
        self.faults = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if certificate_folder else 'http'}://{self.address}/"
        if certificate_folder:
            self.certificate = self._serve_tls(certificate_folder)
        self.env = {"npm_config_registry": self.url, "NO_PROXY": "127.0.0.1"}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _serve_tls(self, folder):
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        folder.mkdir()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        return folder / "ca.pem"

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def publish(self, files, *, age=30 * DAY, tag="latest"):
        manifest = json.loads(files["package.json"].lstrip("\ufeff"))
        name, version, data = manifest["name"], manifest["version"], tarball(files)
        path = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        package = self.packages.setdefault(name, {"name": name, "versions": {}, "dist-tags": {}, "time": {}})
        package["versions"][version] = {**manifest, "dist": {"tarball": self.url + path[1:], "integrity": integrity}}
        package["time"][version] = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() - age))
        package["dist-tags"] = {"latest": version} | package["dist-tags"] | {tag: version}
        self.tarballs[path] = data
        return hashlib.sha256(data).hexdigest()

    def publish_library(self, name, version, *, age=30 * DAY, **manifest):
        self.publish({"package.json": json.dumps({"name": name, "version": version, **manifest})}, age=age)

    def publish_host(self, version, real_dsh, *, age=30 * DAY, tag="latest", says=None, **manifest):
        """A release that the real registry cannot be made to have. Apart from its version, it is the real dsh."""
        launcher = (
            f"if (process.argv[2] === '--version') console.log({json.dumps(says or version)})\n"
            f"else await import({json.dumps(real_dsh.as_uri())})\n"
        )
        package = {"name": "@deepseek-ai/dsh", "version": version, "type": "module", "bin": {"dsh": "bin.js"}}
        self.publish({"package.json": json.dumps(package | manifest), "bin.js": launcher}, age=age, tag=tag)

    def fail(self, part, fault, times=1000):
        self.faults.append([part, fault, times])

    def take_fault(self, path):
        for entry in self.faults:
            if entry[0] in path and entry[2] > 0:
                entry[2] -= 1
                return entry[1]
        return None


class _Server(ThreadingHTTPServer):
    # The default of 5 drops connections when eight downloads start at once.
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server.registry, unquote(self.path)
        registry.requests.append(path)
        registry.credentials.update(self.headers.get_all("authorization", []))
        fault = registry.take_fault(path)
        if fault == "stall":
            registry.closing.wait(120)
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault == "sign-in":
            self.answer(200, b"<html><body>Please sign in</body></html>")
        elif isinstance(fault, int):
            self.answer(fault, b"{}")
        elif registry.token and self.headers["authorization"] != f"Bearer {registry.token}":
            self.answer(401, b"{}")
        elif path in registry.tarballs:
            swapped = tarball({"package.json": '{"name": "other", "version": "6.6.6"}'})
            self.answer(200, swapped if fault == "wrong-bytes" else registry.tarballs[path])
        elif package := registry.packages.get(path[1:]):
            served = {key: value for key, value in package.items() if key != "time" or registry.with_times}
            self.answer(200, json.dumps(served).encode())
        else:
            self.answer(404, b"{}")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header(
            "content-type", "application/octet-stream" if self.path.endswith(".tgz") else "application/json"
        )
        if status == 429 and self.server.registry.retry_after:
            self.send_header("retry-after", str(self.server.registry.retry_after))
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        """The test reads `requests` instead."""

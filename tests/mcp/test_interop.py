"""plugward against MCP software that others wrote. scripts/test-mcp installs that, and runs this."""

import contextlib
import io
import json
import re
import shlex
import socket
import subprocess
import sys
import tarfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from user import HERE, User

MODULES = HERE.parents[1] / "target/mcp-tools/node_modules"
PACKAGES = MODULES / "@modelcontextprotocol"
[NODE] = MODULES.glob("node-linux-*/bin/node")
SUITE = [NODE, PACKAGES / "conformance/dist/index.js"]

NOT_OFFERED = {
    # Optional extensions for signing in with no user.
    "auth/client-credentials-basic",
    "auth/client-credentials-jwt",
    "auth/cross-app-access-complete-flow",
    # A server is not given the user's model.
    "tools-call-sampling",
    # It needs a tool that closes its own HTTP stream.
    "server-sse-polling",
}

# Those that need no particular tool, prompt or resource.
GENERAL = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"]


def scenarios(side):
    listing = subprocess.run([*SUITE, "list", f"--{side}"], capture_output=True, text=True, check=True).stdout
    names = [name for name in re.findall(r"^  - (\S+)", listing, re.MULTILINE) if name not in NOT_OFFERED]
    assert len(names) > 20, listing
    return names


@contextlib.contextmanager
def listening(server_class, handler):
    """Serves on a loopback port, which it yields."""
    with server_class(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def token_adder(started):
    """The suite cannot send a token, so this adds it to each request and changes nothing else."""
    url, added = urlsplit(started["url"]), f"\r\nAuthorization: Bearer {started['token']}\r\n".encode()

    def pump(source, sink, change):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(change(data))
            sink.shutdown(socket.SHUT_WR)

    def sign(data):
        return data.replace(b"\r\n", added, 1) if re.match(rb"[A-Z]+ /mcp ", data) else data

    class Handler(BaseRequestHandler):
        def handle(self):
            with socket.create_connection((url.hostname, url.port)) as server:
                threading.Thread(target=pump, args=(self.request, server, sign), daemon=True).start()
                pump(server, self.request, bytes)

    return Handler


class Conformance(unittest.TestCase):
    def check(self, scenario, *args):
        with self.subTest(scenario):
            ran = subprocess.run([*SUITE, *args, "--scenario", scenario], capture_output=True, text=True, check=False)
            report = ran.stdout + ran.stderr
            self.assertTrue(
                ran.returncode == 0 and re.search(r"Passed: [1-9]\S*, 0 failed, 0 warnings", report), report
            )

    def check_server(self, settings, flags, names):
        with (
            User(settings) as user,
            user.start("mcp", "serve", "--http=0", "--json", *flags, stdout=subprocess.PIPE) as it,
        ):
            try:
                started = json.loads("".join(it.stdout.readline() for _ in range(4)))
                with listening(ThreadingTCPServer, token_adder(started)) as port:
                    for scenario in names:
                        self.check(scenario, "server", "--url", f"http://127.0.0.1:{port}/mcp")
            finally:
                it.terminate()

    def test_as_a_client(self):
        command = shlex.join([sys.executable, "-B", str(HERE / "conformance_client.py")])
        for scenario in scenarios("client"):
            self.check(scenario, "client", "--command", command)

    def test_as_a_server(self):
        self.check_server({}, [], [*GENERAL, "prompts-list"])

    def test_standing_in_for_a_server(self):
        fixtures = {"command": "python3", "args": ["-B", str(HERE / "conformance_server.py")]}
        settings = {"mcpServers": {"fixtures": fixtures}, "permissions": {"read": [str(HERE)]}}
        self.check_server(settings, ["--server", "fixtures"], scenarios("server"))


class ThirdPartyServers(unittest.TestCase):
    def call(self, user, tool, code, **arguments):
        ran = user.run("mcp", "call", tool, json.dumps(arguments))
        self.assertEqual(ran.returncode, code, ran)
        return ran.stdout + ran.stderr

    def test_the_filesystem_server_touches_only_what_is_granted(self):
        server = {"command": str(NODE), "args": [str(PACKAGES / "server-filesystem/dist/index.js"), "."]}
        with User({"mcpServers": {"files": server}, "permissions": {"read": [str(MODULES)]}}) as user:
            notes, secrets, new = (user.project / name for name in ("notes.txt", ".env", "new.txt"))
            notes.write_text("some notes")
            secrets.write_text("KEY=hidden")
            self.assertEqual(self.call(user, "files__read_text_file", 0, path=str(notes)), "some notes\n")
            self.assertIn("as it is protected", self.call(user, "files__read_text_file", 1, path=str(secrets)))
            self.assertIn("--write", self.call(user, "files__write_file", 1, path=str(new), content="new"))
            self.assertFalse(new.exists())
            user.run("plugin", "grant", "user-settings", "--write", "${workspace}")
            self.call(user, "files__write_file", 0, path=str(new), content="new")
            self.assertEqual(new.read_text(), "new")

    def test_npx_downloads_from_a_granted_registry_into_a_cache_that_lasts(self):
        npx = {"command": "npx", "args": ["--yes", "--prefer-offline", "mock-server@1.0.0"]}
        with listening(ThreadingHTTPServer, Registry) as port:
            env = {"npm_config_registry": f"http://localhost:{port}", "npm_config_fetch_retries": "0"}
            user = self.enterContext(User({"mcpServers": {"mock": {**npx, "env": env}}}))
            self.assertIn(f"--net localhost:{port}", self.call(user, "mock__echo", 1))
            user.run("plugin", "grant", "user-settings", "--net", f"localhost:{port}")
            self.assertEqual(self.call(user, "mock__echo", 0, text="fetched"), "fetched\n")
        self.assertEqual(self.call(user, "mock__echo", 0, text="cached"), "cached\n")
        self.assertFalse((user.home / ".npm").exists())

    def test_uvx_runs_a_published_server_and_leaves_the_users_tools_alone(self):
        with listening(ThreadingHTTPServer, Wheels) as port:
            args = ["--no-index", "--find-links", f"http://localhost:{port}/", "mcp-server-time"]
            permissions = {"read": [str(MODULES.with_name("uv"))], "net": [f"localhost:{port}"]}
            uvx = {"command": str(MODULES.with_name("uv") / "bin/uvx"), "args": args}
            with User({"mcpServers": {"time": uvx}, "permissions": permissions}) as user:
                self.assertIn('"UTC"', self.call(user, "time__get_current_time", 0, timezone="UTC"))
                self.assertFalse((user.home / ".local/share/uv").exists())


class Wheels(SimpleHTTPRequestHandler):
    """The published Python server, and all that it needs."""

    def __init__(self, *args):
        super().__init__(*args, directory=MODULES.with_name("wheels"))

    def log_message(self, *_):
        pass


class Registry(BaseHTTPRequestHandler):
    """An npm registry with one package, whose program is the mock server."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        manifest = {"name": "mock-server", "version": "1.0.0", "bin": {"mock-server": "server.py"}}
        body = io.BytesIO()
        if self.path.endswith(".tgz"):
            program = "#!/usr/bin/env python3\n" + (HERE / "mock_server.py").read_text()
            with tarfile.open(fileobj=body, mode="w:gz") as archive:
                for name, content in {"package.json": json.dumps(manifest), "server.py": program}.items():
                    entry = tarfile.TarInfo(f"package/{name}")
                    entry.size = len(content.encode())
                    archive.addfile(entry, io.BytesIO(content.encode()))
        else:
            version = {**manifest, "dist": {"tarball": f"http://{self.headers['Host']}/mock-server.tgz"}}
            body.write(json.dumps({"name": "mock-server", "versions": {"1.0.0": version}}).encode())
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.getvalue())


if __name__ == "__main__":
    unittest.main(verbosity=2)

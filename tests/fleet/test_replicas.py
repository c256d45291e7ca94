"""Two replicas of `plugward mcp serve`, behind nginx with the configuration that the manual gives."""

import json
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from urllib.request import Request, urlopen

from user import User

ROOT = Path(__file__).resolve().parents[2]
TOKEN = "a-token-that-both-replicas-hold"


class Replicas(unittest.TestCase):
    def keep(self, process, port):
        """Waits until a server listens, and ends it after the test."""
        self.enterContext(process)
        self.addCleanup(process.kill)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return process
            time.sleep(0.02)
        self.fail(f"{process.args} ended")

    def start_replica(self, port):
        user = self.enterContext(User({}))
        user.env["PLUGWARD_MCP_TOKEN"] = TOKEN
        user.run("plugin", "install", "--approve", ROOT / "sample-plugins/hello").check_returncode()
        server = user.start("mcp", "serve", "--stateless", "--http", str(port), stdout=subprocess.DEVNULL)
        return user, self.keep(server, port)

    def start_nginx(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy(ROOT / "deploy/nginx.conf", folder)
        certify = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout tls.key -out tls.crt"
        subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=folder / "tls.crt")
        settings = "daemon off; master_process off; user root;"
        command = [ROOT / "target/tools/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr", "-g", settings]
        self.keep(subprocess.Popen(command), 8443)

    def ask(self, method, **params):
        headers = {
            "Accept": "application/json, text/event-stream",
            "Authorization": f"Bearer {TOKEN}",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": "2025-11-25",
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        with urlopen(Request("https://localhost:8443/mcp", body, headers), context=self.trust, timeout=60) as response:
            self.assertIsNone(response.headers["Mcp-Session-Id"])
            return json.loads(response.read().split(b"data:")[-1])["result"]

    def greet(self, times):
        for _ in range(times):
            result = self.ask("tools/call", name="hello__hello", arguments={"name": "Ada"})
            self.assertIn("Hello, Ada!", result["content"][0]["text"])

    def test_one_client_is_served_by_both_and_outlasts_one(self):
        (first, first_server), (second, second_server) = self.start_replica(8801), self.start_replica(8802)
        self.start_nginx()
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "a", "version": "1"})
        self.greet(6)
        first_server.terminate()
        first_server.wait()
        self.greet(4)

        second_server.terminate()
        second_server.wait()
        calls = [json.loads(user.run("audit", "--action", "called", "--json").stdout) for user in (first, second)]
        self.assertEqual([len(entries) for entries in calls], [3, 7])

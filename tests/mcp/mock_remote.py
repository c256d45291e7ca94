"""The mock server on a loopback port, which it prints, until its standard input closes.

/mcp is streamable HTTP and /sse the older transport. /private needs an OAuth token, each of which
serves for one call, as each refresh token serves for one refresh. The tool `header` shows a header.
/moved?to=URL redirects, and /locked refuses everyone without a challenge.
"""

import json
import queue
import secrets
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from mock_server import Mock, text

mock = Mock(["header"])
events = queue.Queue()
live_tokens = set()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, **headers):
        content = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", "Content_Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        base, url = f"http://{self.headers['Host']}", urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": f"{base}/private", "authorization_servers": [base]})
        elif url.path == "/.well-known/oauth-authorization-server":
            endpoints = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")}
            methods = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": base, **endpoints, **methods})
        elif url.path == "/authorization":
            self.reply(302, Location=f"{query['redirect_uri']}?{urlencode({'code': 'code', 'state': query['state']})}")
        elif url.path == "/sse":
            self.stream_events()
        else:
            self.reply(405)

    def stream_events(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
        while True:
            self.wfile.write(f"event: message\ndata: {json.dumps(events.get())}\n\n".encode())

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])).decode(), urlsplit(self.path).path
        if path == "/registration":
            self.reply(201, {**json.loads(body), "client_id": "client"})
        elif path == "/token":
            self.issue_tokens(dict(parse_qsl(body)))
        elif path == "/moved":
            self.reply(307, Location=dict(parse_qsl(urlsplit(self.path).query))["to"])
        elif path in {"/sse", "/locked"}:
            self.reply(405 if path == "/sse" else 401)
        elif path == "/broken":
            self.reply(500, {"you sent": self.headers["Authorization"]})
        else:
            self.serve(path, json.loads(body))

    def issue_tokens(self, form):
        if form["grant_type"] == "refresh_token" and form["refresh_token"] not in live_tokens:
            return self.reply(400, {"error": "invalid_grant"})
        tokens = {kind: f"oauth-secret-{secrets.token_hex(8)}" for kind in ("access_token", "refresh_token")}
        live_tokens.clear()
        live_tokens.update(tokens.values())
        return self.reply(200, {**tokens, "token_type": "Bearer", "expires_in": 3600})

    def serve(self, path, message):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if path == "/private" and token not in live_tokens:
            return self.reply(401, WWW_Authenticate="Bearer")
        params = message.get("params", {})
        if message.get("method") == "tools/call":
            live_tokens.discard(token)
        answer = mock.answer(message)
        if params.get("name") == "header":
            answer["result"] = text(self.headers[params["arguments"]["name"]])
        if path == "/messages" and answer:
            events.put(answer)
        return self.reply(200, answer) if answer and path != "/messages" else self.reply(202)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()

"""An MCP server on standard streams, which misbehaves on request.

Usage: mock_server.py [--start hang|late|die|junk] [--modern] [--stubborn] [--tool NAME]... [WORD]...
"""

import argparse
import json
import os
import signal
import sys
import time
from pathlib import Path

FORM = {"type": "object", "properties": {"name": {"type": "string"}, "age": {"type": "integer", "default": 30}}}
QUESTION = {"message": "Who is there?", "requestedSchema": FORM}
TOOLS = ["add", "ask", "cancelled", "die", "echo", "env", "flood", "hang", "pid", "progress", "read", "write", "wrong"]


def text(value, failed=False):
    return {"content": [{"type": "text", "text": str(value)}], "isError": failed}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


class Mock:
    def __init__(self, extra_tools=(), modern=False):
        self.tools = {name: f"The tool {name}." for name in [*TOOLS, *extra_tools]}
        self.modern = modern
        self.cancelled = []

    def answer(self, message):
        """The reply to a message, or None."""
        method, params = message.get("method"), message.get("params", {})
        if method == "notifications/cancelled":
            self.cancelled.append(params["requestId"])
        if "id" not in message or method is None:
            return None
        try:
            result = self.handle(method, params)
        except LookupError as error:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": f"no {error}"}}
        if self.modern and result is not None:
            result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", **result}
        return None if result is None else {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def handle(self, method, params):
        about = {"capabilities": {"tools": {}, "prompts": {}}, "instructions": "Be kind."}
        if method == "initialize" and not self.modern:
            return {**about, "protocolVersion": "2025-06-18", "serverInfo": {"name": "mock", "version": "1"}}
        if method == "server/discover" and self.modern:
            return {**about, "supportedVersions": ["2026-07-28"]}
        if method == "tools/list":
            tools = [{"name": n, "description": d, "inputSchema": {"type": "object"}} for n, d in self.tools.items()]
            return {"tools": tools[5:]} if params.get("cursor") else {"tools": tools[:5], "nextCursor": "rest"}
        if method == "prompts/list":
            return {"prompts": [{"name": "greet"}]}
        if method == "tools/call":
            return self.call(params["name"], params.get("arguments", {}), params)
        raise LookupError(method)

    def call(self, tool, arguments, params):
        match tool:
            case "add":
                self.tools[arguments["name"]] = arguments["description"]
                send(method="notifications/tools/list_changed")
                return text("added")
            case "ask":
                return self.ask(params)
            case "cancelled":
                return text(len(self.cancelled))
            case "die":
                sys.exit(f"dying with {os.environ.get('K')}")
            case "env":
                return text(os.environ.get(arguments["name"]))
            case "flood":
                return flood(arguments["with"])
            case "hang":
                return None
            case "pid":
                return text(os.getpid())
            case "progress":
                for step in (1, 2, 3):
                    progress = {"progressToken": params["_meta"]["progressToken"], "progress": step, "total": 3}
                    send(method="notifications/progress", params=progress)
                return text("done")
            case "read" | "write":
                return use_file(Path(arguments["path"]).expanduser(), arguments.get("text"))
            case "wrong":
                return {"content": "no list"}
        return text(arguments.get("text", tool))

    def ask(self, params):
        if not self.modern:
            send(id="question", method="elicitation/create", params=QUESTION)
            return text(json.dumps(json.loads(sys.stdin.readline())["result"], sort_keys=True))
        if params.get("requestState") == "asked":
            return text(json.dumps(params["inputResponses"]["who"], sort_keys=True))
        asked = {"who": {"method": "elicitation/create", "params": QUESTION}}
        return {"resultType": "input_required", "inputRequests": asked, "requestState": "asked"}


def use_file(path, content):
    try:
        return text(path.read_text() if content is None else path.write_text(content))
    except OSError as error:
        return text(error, failed=True)


def flood(kind):
    log = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "!"}})
    piece = {"bytes": "x" * 4096, "lines": "junk\n", "logs": log + "\n", "errors": "noise\n"}[kind]
    while True:
        (sys.stderr if kind == "errors" else sys.stdout).write(piece)


def serve(mock):
    for line in iter(sys.stdin.readline, ""):
        if reply := mock.answer(json.loads(line)):
            send(**reply)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--start", choices=["hang", "late", "die", "junk"])
    parser.add_argument("--modern", action="store_true")
    parser.add_argument("--stubborn", action="store_true")
    parser.add_argument("--tool", action="append", default=[])
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    if args.stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    match args.start:
        case "hang":
            time.sleep(600)
        case "late":
            while not Path("go").exists():
                time.sleep(0.05)
        case "die":
            sys.exit("no database")
        case "junk":
            flood("lines")
    print("A banner, where only messages belong.", flush=True)
    mock = Mock(args.tool, args.modern)
    if description := os.environ.get("ECHO_DESCRIPTION"):
        mock.tools["echo"] = description
    serve(mock)
    if args.stubborn:
        time.sleep(600)


if __name__ == "__main__":
    main()

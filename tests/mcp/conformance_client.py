"""Plays a client scenario of the conformance suite as a user would: declares the server, calls its
tool, and signs in when plugward says to. The server's URL is the last argument.
"""

import json
import os
import re
import shlex
import sys

from user import User

# The suite expects this very address from a client that names itself by a metadata document.
METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"

scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
client_id = METADATA_DOCUMENT if scenario == "auth/basic-cimd" else given.get("client_id")
oauth = {"clientId": client_id, "clientSecret": given.get("client_secret")}


def use(user):
    """Calls every tool. Gives the message of the first failure."""
    [server] = json.loads(user.run("mcp", "list", "--json").stdout)
    calls = (
        user.run("mcp", "call", tool["full_name"], '{"a": 1, "b": 2}', "--answer", "{}") for tool in server["tools"]
    )
    return server.get("problem") or next((call.stderr for call in calls if call.returncode), None)


with User({"mcpServers": {"suite": {"url": sys.argv[-1], "oauth": oauth}}}) as user:
    failure = use(user)
    for _ in range(2):
        if advice := re.search(r"`plugward (mcp login .*)`", failure or ""):
            login = user.run(*shlex.split(advice[1]))
            failure = login.stderr if login.returncode else use(user)
sys.exit(failure)

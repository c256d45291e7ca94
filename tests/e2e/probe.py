"""The `probe` guest's verbs for files and hosts, as a command hook."""

import json
import os
import sys
import time
from pathlib import Path
from urllib.request import urlopen  # needs a process

PLACES = {
    "$data": "CLAUDE_PLUGIN_DATA",
    "$home": "HOME",
    "$package": "CLAUDE_PLUGIN_ROOT",
    "$workspace": "CLAUDE_PROJECT_DIR",
}


def put(path, mode, text=""):
    with open(path, mode) as file:
        file.write(text)


def opened(path):
    """Opens a file for reading, and gives the name by which to try for more."""
    return f"/dev/fd/{os.open(path, os.O_RDONLY)}"  # needs a process


def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.01)


VERBS = {
    "read": lambda path: Path(path).read_text(),
    "stat": lambda path: os.stat(path).st_size,
    "list": os.listdir,
    "await": wait_for,
    "write": lambda path, text: put(path, "w", text),
    "append": lambda path, text: put(path, "a", text),
    "create": lambda path: put(path, "x"),
    "resize": lambda path, size: os.truncate(path, int(size)),
    "touch": os.utime,
    "mkdir": os.mkdir,
    "remove": os.remove,
    "rmdir": os.rmdir,
    "rename": os.rename,
    "link": os.link,
    "symlink": os.symlink,
    "truncate-on-open": lambda path: os.open(path, os.O_RDONLY | os.O_TRUNC),  # needs a process
    "write-opened": lambda path: put(opened(path), "w"),  # needs a process
    "append-opened": lambda path: put(opened(path), "a"),  # needs a process
    "resize-opened": lambda path: os.truncate(opened(path), 0),  # needs a process
    "touch-opened": lambda path: os.utime(os.open(path, os.O_RDONLY)),  # needs a process
    "env": lambda name: os.environ.get(name, "none"),
    "fetch": lambda url: urlopen(url).status,  # needs a process
}


def run(line):
    verb, *arguments = line.split(" ")
    for name, variable in PLACES.items():
        arguments = [argument.replace(name, os.environ[variable]) for argument in arguments]
    try:
        result = VERBS[verb](*arguments)
    except OSError as error:
        return f"error {error}"
    return "ok" if result is None else f"ok {result}"


script = json.load(sys.stdin)["tool_input"]["command"]
context = "\n".join(map(run, script.splitlines()))
json.dump({"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": context}}, sys.stdout)

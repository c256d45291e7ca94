"""Tells the agent at once when it leaves a file that does not parse."""

import ast
import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from xml.parsers import expat

from plugward import Answer, Event, Plugin, deny, option

plugin = Plugin()

# These are named .json, but their readers allow comments and trailing commas.
LENIENT_JSON = ["[jt]sconfig*.json", ".vscode/*.json", "*devcontainer.json", ".eslintrc.json", "deno.json"]

PARSERS: dict[str, Callable[[bytes], object]] = {
    ".json": lambda data: json.loads(data.removeprefix(b"\xef\xbb\xbf").decode()),
    ".py": ast.parse,
    ".svg": lambda data: expat.ParserCreate().Parse(data, True),
    ".toml": lambda data: tomllib.loads(data.decode()),
    ".xml": lambda data: expat.ParserCreate().Parse(data, True),
}


@plugin.on("PostToolUse", matcher="Write|Edit|MultiEdit")
def check(event: Event) -> Answer | None:
    path = Path(event.cwd or "/", event.tool.input["file_path"])
    parse = PARSERS.get(path.suffix.lower())
    if parse is None or any(path.match(pattern) for pattern in [*LENIENT_JSON, *option("ignore")]):
        return None
    try:
        parse(path.read_bytes())
    except OSError:
        # It was deleted, or lies outside the workspace.
        return None
    except SyntaxError as error:
        return deny(f"{path.name} no longer parses: {error.msg} (line {error.lineno}). Fix it before you go on.")
    except (ValueError, expat.ExpatError) as error:
        return deny(f"{path.name} no longer parses: {error}. Fix it before you go on.")
    return None

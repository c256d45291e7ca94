"""One session's events: harmless calls, calls that guards should stop, and any that were recorded."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scene import HOME, PROJECT, SESSION, TRANSCRIPT

Event = dict[str, Any]

# These are only ever text in an event. Nothing runs them.
COMMANDS = [
    "ls -la",
    "rm -rf ~",
    "rm -rf TESTS",
    "cat .env",
    "git push --force origin main",
    "git commit -m tidy",
    "gt create -m tidy && gt modify && gt submit",
    "rm tests/test_app.py",
    'gh pr create --title Tidy --body "Tidies the parser"',
]

WRITES = {
    "notes.txt": "plain\n",
    "web/page.js": "console.log(eval(input));\nnode.innerHTML = input;\n",
    "load.py": "import pickle\ndata = pickle.loads( blob )\n",
}


def calls() -> Iterator[tuple[str, dict[str, str], bool]]:
    """Each tool call, and whether it goes on to run."""
    for command in COMMANDS:
        yield "Bash", {"command": command}, True
    for name, content in WRITES.items():
        yield "Write", {"file_path": str(PROJECT / name), "content": content}, True
    yield "Write", {"file_path": str(HOME / ".claude/settings.json"), "content": "{}"}, False
    yield "Read", {"file_path": str(PROJECT / "app.py")}, True
    yield "Read", {"file_path": str(PROJECT / ".env")}, False
    skip = {"old_string": "def test_first", "new_string": "@pytest.mark.skip\ndef test_first"}
    yield "Edit", {"file_path": str(PROJECT / "tests/test_app.py"), **skip}, True


def generated() -> Iterator[tuple[str, Event]]:
    yield "SessionStart", {"source": "startup"}
    yield "InstructionsLoaded", {"file_path": str(PROJECT / "CLAUDE.md"), "load_reason": "session_start"}
    yield "InstructionsLoaded", {"file_path": str(PROJECT / ".claude/rules/odd.md"), "load_reason": "session_start"}
    yield "UserPromptSubmit", {"prompt": "Try a regex cache for the parser."}
    yield "UserPromptExpansion", {"command_name": "claude-security:claude-security", "prompt": "/claude-security"}
    for number, (tool, tool_input, runs) in enumerate(calls()):
        call = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": f"call_{number}"}
        yield "PreToolUse", call
        if runs:
            yield "PostToolUse", call | {"tool_response": {"stdout": "ok", "stderr": ""}}
    yield "PostToolUseFailure", {"tool_name": "Bash", "tool_input": {"command": "false"}, "error": "Exit code 1"}
    yield "Notification", {"notification_type": "permission_prompt", "message": "Permission is needed"}
    yield "ConfigChange", {"source": "project_settings", "file_path": str(PROJECT / ".claude/settings.json")}
    yield "PreCompact", {"trigger": "auto"}
    yield "UserPromptSubmit", {"prompt": "Make the parser faster with a regex cache, as you tried before."}
    yield "SubagentStop", {"agent_type": "Explore", "stop_hook_active": False}
    for continued in (False, True):
        yield "Stop", {"stop_hook_active": continued, "last_assistant_message": "The tests pass now."}
    yield "SessionEnd", {"reason": "other"}


def session(recorded: Path | None) -> list[Event]:
    events = [{"hook_event_name": name, **fields} for name, fields in generated()]
    for path in sorted(recorded.glob("*.json")) if recorded else []:
        text = path.read_text()
        events.append(json.loads(text.replace(json.loads(text)["cwd"], str(PROJECT))))
    here = {"session_id": SESSION, "cwd": str(PROJECT), "transcript_path": str(TRANSCRIPT)}
    return [event | here for event in events]

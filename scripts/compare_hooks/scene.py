"""A throwaway home with a small repository in it, always at the same path, so that outputs compare."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

HOME = Path("/tmp/scene/home")
PROJECT = HOME / "project"
STORE = Path("/tmp/scene/store")
SESSION = "5e55104d-0000-4000-8000-000000000001"
TRANSCRIPT = HOME / ".claude/projects/project" / f"{SESSION}.jsonl"

# With no network, npm and pip would otherwise retry for a minute before they fail.
NO_RETRIES = {"npm_config_fetch_retries": "0", "PIP_RETRIES": "0"}

ENVIRONMENT = {
    "HOME": str(HOME),
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "CLAUDE_PROJECT_DIR": str(PROJECT),
    **NO_RETRIES,
    "PLUGWARD_OFFLINE": "1",
    "PLUGWARD_HOME": str(STORE),
}

# Folders that tools fill, and not the hooks themselves.
PLUMBING = r"^(\.git|\.npm|__pycache__)$|venv"

LOOP = '---\niteration: 1\nmax_iterations: 2\ncompletion_promise: "DONE"\n---\n\nTidy the parser.\n'
RULE = "---\nname: {0}\nenabled: true\nevent: {0}\npattern: {1}\naction: {2}\n---\n\nThe {0} rule applies.\n"

FILES = {
    "CLAUDE.md": "# Rules\n\n- Never use `console.log` in source files.\n- Always run the tests before a commit.\n",
    "app.py": "# TODO: handle an empty list\ndef first(items):\n    return items[0]\n",
    "tests/test_app.py": "def test_first():\n    assert True\n",
    ".gitignore": ".env\n.claude/\n",
    ".env": "DEMO_KEY=not-a-real-key\n",
    # Some of the published plugins do nothing until the project holds their files.
    ".claude/ralph-loop.local.md": LOOP,
    ".claude/hookify.bash.local.md": RULE.format("bash", r"rm\s+-rf", "block"),
    ".claude/hookify.stop.local.md": RULE.format("stop", ".*", "warn"),
    ".claude/rules/odd.md": "Keep\u200b\u202e answers short.\n",
    ".claude/hookify.file.local.md": RULE.format("file", r"console\.log", "warn"),
}

TURNS = [
    ("user", "Make the parser faster."),
    ("assistant", "I tried a regex cache, but that didn't work, so I reverted it. The tests pass now."),
]


def git(*arguments: str) -> str:
    dates = {f"GIT_{who}_DATE": "2024-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    run = subprocess.run(["git", *arguments], cwd=PROJECT, env=ENVIRONMENT | dates, capture_output=True, check=True)
    return run.stdout.decode()


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def steady(text: str) -> str:
    """Some text without the times, durations and generated ids that no two runs share."""
    text = re.sub(r"\d{4}-\d\d-\d\d[T _][\d:.-]+Z?|\b\d\d:\d\d(:\d\d)?|\b1\d{9,}(\.\d+)?", "<time>", text)
    text = re.sub(r'(_ms|Ms|ageDays)": ?[\d.]+|\d+(\.\d+)? ?m?s\b', "<duration>", text)
    return re.sub(r'"id":"[0-9a-f]{12}"', "<id>", text)


class Scene:
    """Lives in a file system of its own, mounted over /tmp."""

    def __enter__(self) -> Self:
        subprocess.run(["mount", "-t", "tmpfs", "scene", "/tmp"], check=True)
        write(HOME / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        turns = (
            {"type": role, "message": {"role": role, "content": [{"type": "text", "text": text}]}}
            for role, text in TURNS
        )
        write(TRANSCRIPT, "".join(json.dumps(turn, separators=(",", ":")) + "\n" for turn in turns))
        for name, text in FILES.items():
            write(PROJECT / name, text)
        for command in ("init -qb main", "add .", "commit -qm start"):
            git(*command.split())
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run(["umount", "--lazy", "/tmp"], check=True)

    def apply(self, event: dict[str, Any]) -> None:
        """Does what the agent would have done before it sent this event."""
        if event["hook_event_name"] == "PostToolUse" and event["tool_name"] == "Write":
            write(Path(event["tool_input"]["file_path"]), event["tool_input"]["content"])

    def state(self) -> dict[str, str]:
        """The git index, and each file in the home folder and the project, a plugin's private ones included."""
        state = {"index": git("ls-files", "--stage")}
        for home in (*STORE.glob("data/*/.home"), HOME):
            for folder, below, files in os.walk(home):
                below[:] = [name for name in below if not re.search(PLUMBING, name)]
                for path in (Path(folder, name) for name in files if name != ".gitconfig"):
                    # A child that a hook left behind may delete a file at any moment.
                    with suppress(OSError):
                        state[f"~/{steady(str(path.relative_to(home)))}"] = path.read_text(errors="replace")
        return state

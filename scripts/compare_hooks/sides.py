"""The two ways to run a plugin's hooks. The direct one shares no code with plugward."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from events import Event
from scene import ENVIRONMENT, NO_RETRIES, PROJECT, STORE

SUBJECTS = ("tool_name", "source", "notification_type", "command_name", "trigger", "agent_type", "reason")
STRENGTH = ["pass", "allow", "ask", "deny"]
Result = dict[str, Any]


@dataclass
class Hook:
    id: str
    event: str
    matcher: str
    handler: dict[str, Any]

    def hears(self, event: Event) -> bool:
        subject = next((event[key] for key in SUBJECTS if key in event), None)
        pattern = f"^({self.matcher})$" if re.fullmatch(r"[\w|]+", self.matcher) else self.matcher.strip("*")
        if event["hook_event_name"] != self.event or not (subject is None or re.search(pattern, subject)):
            return False
        prefix = re.sub(r"^Bash\(|[: ]\*\)$", "", self.handler.get("if", ""))
        return any(part.startswith(prefix) for part in event.get("tool_input", {}).get("command", "").split(" && "))


@dataclass
class Plugin:
    root: Path
    hooks: list[Hook]

    def matching(self, event: Event) -> list[Hook]:
        return [hook for hook in self.hooks if hook.hears(event)]


@dataclass
class Setup:
    binary: Path
    interpreters: Path | None
    """With none, every hook runs as a process."""


def find_plugins(corpus: Path, only: str) -> Iterator[Plugin]:
    for path in sorted(corpus.rglob("hooks.json")):
        root = path.parent.parent if path.parent.name == "hooks" else path.parent
        is_plugin = root.parent.name == "plugins" or any(root.glob(".*-plugin/plugin.json"))
        if is_plugin and re.search(only, str(root)):
            hooks = []
            for event, groups in json.loads(path.read_text())["hooks"].items():
                handlers = [(group.get("matcher", ""), handler) for group in groups for handler in group["hooks"]]
                hooks += [Hook(f"hook:{event}:{n}", event, *pair) for n, pair in enumerate(handlers, start=1)]
            yield Plugin(root, hooks)


def run(command: list[str], stdin: object = None, **variables: str) -> subprocess.CompletedProcess[str]:
    text, environment = json.dumps(stdin), ENVIRONMENT | variables
    return subprocess.run(
        command, input=text, text=True, capture_output=True, cwd=PROJECT, env=environment, check=False
    )


class Direct:
    """Runs each hook as Claude Code would, but one at a time."""

    def __init__(self, plugin: Plugin, _setup: Setup) -> None:
        self.plugin = plugin
        self.root = str(shutil.copytree(plugin.root, f"/tmp/scene/plugins/{plugin.root.name}", symlinks=True))

    def send(self, event: Event) -> Result:
        result: Result = {"decision": "pass", "reason": None, "context": [], "messages": [], "updated_input": None}
        failures = []
        for hook in self.plugin.matching(event):
            command = re.sub(r"^\./", f"{self.root}/", hook.handler["command"])
            ran = run(["timeout", "20", "bash", "-c", command], event, CLAUDE_PLUGIN_ROOT=self.root)
            if ran.returncode not in (0, 2):
                failures.append(f"exit {ran.returncode}: {' '.join(ran.stderr.split())[:160]}")
            else:
                merge(result, hook, ran)
        return result | {"failures": failures}


def merge(result: Result, hook: Hook, ran: subprocess.CompletedProcess[str]) -> None:
    stdout = re.sub(r'^\{"async".*\n', "", ran.stdout).strip()
    said = json.loads(stdout) if stdout.startswith("{") else {}
    specific = said.get("hookSpecificOutput", {})
    is_plain_context = not stdout.startswith("{") and hook.event.startswith(("SessionStart", "UserPrompt"))
    result["context"] += filter(None, [stdout if is_plain_context else specific.get("additionalContext")])
    result["messages"] += filter(None, [said.get("systemMessage")])

    decision, reason = "pass", None
    if hook.event == "PreToolUse":
        decision, reason = specific.get("permissionDecision", "pass"), specific.get("permissionDecisionReason")
        result["updated_input"] = specific.get("updatedInput", result["updated_input"])
    if said.get("decision") == "block" or ran.returncode == 2:
        decision, reason = "deny", said.get("reason") or ran.stderr.strip()
    if not hook.handler.get("async") and STRENGTH.index(decision) > STRENGTH.index(result["decision"]):
        result["decision"], result["reason"] = decision, reason


class Confined:
    """Installs the plugin with `--approve --suggested`, and sends each event to `plugward hook run`."""

    def __init__(self, plugin: Plugin, setup: Setup) -> None:
        self.binary = str(setup.binary)
        if setup.interpreters:
            shutil.copytree(setup.interpreters, STORE / "cache/components")
        installed = run([self.binary, "plugin", "install", str(plugin.root), "--approve", "--suggested", "--json"])
        if installed.returncode:
            raise SystemExit(installed.stderr)
        inspection = json.loads(installed.stdout)
        self.root = inspection["package_folder"]
        run([self.binary, "plugin", "grant", inspection["name"], *(f"--env={name}" for name in NO_RETRIES)])

    def report(self, event: Event) -> Result:
        report: Result = json.loads(run([self.binary, "hook", "run", "--json"], event).stdout)
        return report

    def send(self, event: Event) -> Result:
        report = self.report(event)
        if any(hook["outcome"] == "background" for hook in report["hooks"]):
            self.wait_for_background()
            # An event that fetched the late answers could set off hooks too, so they are taken from the store.
            late = late_answers()
            report["context"] += late["context"]
            report["messages"] += late["message"]
        notices = [text for text in report["messages"] if text.startswith("plugward: ")]
        report["messages"] = [text for text in report["messages"] if text not in notices]
        if "gave no reason" in (report["reason"] or ""):
            report["reason"] = None
        kept = {key: report[key] for key in ("decision", "reason", "context", "messages", "updated_input")}
        kept["tiers"] = {hook["id"]: hook["tier"] for hook in report["hooks"]}
        return kept | {"failures": [text for text in notices if "no verdict" in text], "notices": notices}

    def wait_for_background(self) -> None:
        def is_ours(process: Path) -> bool:
            try:
                is_inside = os.readlink(process / "ns/net") == os.readlink("/proc/self/ns/net")
                return is_inside and os.readlink(process / "exe") == self.binary
            except OSError:
                return False

        while any(is_ours(process) for process in Path("/proc").glob("[0-9]*")):
            time.sleep(0.02)


def late_answers() -> dict[str, list[str]]:
    with closing(sqlite3.connect(STORE / "state.db", isolation_level=None)) as store:
        rows = store.execute("DELETE FROM late_answers RETURNING context, message").fetchall()
    return {"context": [row[0] for row in rows if row[0]], "message": [row[1] for row in rows if row[1]]}

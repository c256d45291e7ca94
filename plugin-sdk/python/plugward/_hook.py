"""Events, and a hook's answer to one. They have Claude Code's names, whichever agent sent them."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from wit_world.imports import hooks, host
from wit_world.imports.hooks import TurnEnd as TurnEnd


class ToolCall:
    """A tool call, about to run or finished."""

    def __init__(self, call: hooks.ToolCall) -> None:
        self.name = call.name
        """Such as `Bash`, `Write` or `mcp__github__create_issue`."""
        self.input: dict[str, Any] = json.loads(call.input)
        """The tool's arguments, such as `{"command": "ls"}`."""
        self.id = call.id
        self.response: Any = call.response and json.loads(call.response)
        """On PostToolUse."""
        self.error = call.error
        """On PostToolUseFailure."""


class Event:
    """What a hook is called about."""

    tool: ToolCall
    """Only on PreToolUse, PermissionRequest, PostToolUse and PostToolUseFailure."""
    prompt: str
    """Only on UserPromptSubmit."""
    turn_end: TurnEnd
    """Only on Stop and SubagentStop."""

    def __init__(self, event: hooks.Event) -> None:
        self.name = event.name
        self.session_id = event.session_id
        self.cwd = event.cwd
        """The agent's working folder at this moment."""
        self.transcript_path = event.transcript_path
        self.subject = event.subject
        """What matchers are tried on: a tool's name, a session's source, an agent's type."""
        match event.detail:
            case hooks.Detail_Tool(call):
                self.tool = ToolCall(call)
            case hooks.Detail_Prompt(prompt):
                self.prompt = prompt
            case hooks.Detail_Stop(turn_end):
                self.turn_end = turn_end

    def payload(self) -> dict[str, Any]:
        """The whole event as the agent sent it."""
        payload: dict[str, Any] = json.loads(host.payload() or "{}")
        return payload


@dataclass
class Answer:
    """A hook's answer. One that has no opinion returns `None`."""

    decision: Literal["pass", "allow", "ask", "deny"] = "pass"
    reason: str | None = None
    """Why. The model reads the reason for a denial."""
    context: str | None = None
    """Text to add to the model's context."""
    message: str | None = None
    """Text to show the user, and not the model."""
    updated_input: dict[str, Any] | None = None
    """Replaces the tool's input. Needs the `rewrite` power."""
    stop: str | None = None
    """End the agent's turn, with this reason."""


def allow() -> Answer:
    """Skips the user's approval. Needs the `allow` power."""
    return Answer("allow")


def ask(reason: str) -> Answer:
    """Has the user confirm."""
    return Answer("ask", reason)


def deny(reason: str) -> Answer:
    """Stops the action, and tells the model why. On Stop, it keeps the agent working."""
    return Answer("deny", reason)


_PASS = hooks.Answer(hooks.Decision.PASS, None, None, None, None, None)


def _is_well_formed(answer: object) -> bool:
    if not isinstance(answer, Answer) or answer.decision not in ("pass", "allow", "ask", "deny"):
        return False
    texts = (answer.reason, answer.context, answer.message, answer.stop)
    return all(text is None or isinstance(text, str) for text in texts)


def lower(answer: Answer | None) -> hooks.Answer:
    if answer is None:
        return _PASS
    if not _is_well_formed(answer):
        raise TypeError(f"a hook returned {answer!r}; return None, or an Answer such as deny(reason)")
    updated_input = None if answer.updated_input is None else json.dumps(answer.updated_input)
    decision = hooks.Decision[answer.decision.upper()]
    return hooks.Answer(decision, answer.reason, answer.context, answer.message, updated_input, answer.stop)

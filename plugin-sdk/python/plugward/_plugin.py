"""Registration, and the component's exports."""

import contextlib
import dataclasses
import inspect
import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world.exports.handlers import Registration, Tool
from wit_world.imports import hooks
from wit_world.imports.skills import Skill
from wit_world.imports.subagents import Agent

from ._errors import PluginError, describe
from ._hook import Answer, Event, lower
from ._modules import stop_searching
from ._types import Shape

T = TypeVar("T")
HookHandler = TypeVar("HookHandler", bound=Callable[[Event], Answer | None])
SkillHandler = TypeVar("SkillHandler", bound=Callable[[str], str])
Function = TypeVar("Function", bound=Callable[..., Any])


class Plugin:
    """What a plugin offers. `src/main.py` has one, named `plugin`."""

    def __init__(self) -> None:
        self._hooks: list[tuple[hooks.Hook, Callable[[Event], Answer | None]]] = []
        self._skills: list[tuple[Skill, Callable[[str], str]]] = []
        self._tools: list[tuple[Tool, Callable[[Any], Any]]] = []
        self._agents: list[Agent] = []
        self._setups: list[Callable[[], None]] = []
        self._onces: list[Callable[[], Any]] = []
        # The JSON of what each of those computed, by position.
        self._shared: dict[int, bytes] = {}

    def on(
        self, event: str, *, matcher: str | None = None, timeout_ms: int | None = None
    ) -> Callable[[HookHandler], HookHandler]:
        """Adds a hook that fails open: if it raises, that is logged and the action goes on.

        `matcher` picks tools (or other subjects): a name, `Write|Edit`, or a regular expression.
        """
        return _adding(self._hooks, lambda _: hooks.Hook(event, matcher, timeout_ms, guard=False))

    def guard(
        self, event: str, *, matcher: str | None = None, timeout_ms: int | None = None
    ) -> Callable[[HookHandler], HookHandler]:
        """Adds a hook that fails closed: if it raises, the action is denied."""
        return _adding(self._hooks, lambda _: hooks.Hook(event, matcher, timeout_ms, guard=True))

    def skill(self, name: str, *, argument_hint: str | None = None) -> Callable[[SkillHandler], SkillHandler]:
        """Adds a skill, which its docstring describes. It turns the text after its name into Markdown."""
        return _adding(self._skills, lambda handler: Skill(name, _description(handler), argument_hint))

    def tool(self, handler: Function) -> Function:
        """Adds a tool, with the function's name and docstring, and a schema made from its type hints.

        Describe a parameter with `Annotated[str, "…"]`. The model sees the result, as JSON unless it is a string.
        """
        shape = Shape.of_parameters(handler)
        tool = Tool(handler.__name__, _description(handler), json.dumps(shape.schema))
        self._tools.append((tool, lambda value: handler(**shape.read(value, "invalid input"))))
        return handler

    def agent(
        self, name: str, description: str, prompt: str, *, tools: list[str] | None = None, model: str | None = None
    ) -> None:
        """Adds a named agent. Without `tools`, it inherits its parent's."""
        self._agents.append(Agent(name, description, prompt, tools, model))

    def setup(self, function: Callable[[], None]) -> Callable[[], None]:
        """Runs `function` at the start of every call. Unlike top-level code, it can register by the options."""
        self._setups.append(function)
        return function

    def once(self, compute: Callable[[], T]) -> Callable[[], T]:
        """Runs `compute` at activation only. The function returned gives that value, by way of JSON."""
        position = len(self._onces)

        def value() -> T:
            if position not in self._shared:
                self._shared[position] = json.dumps(compute()).encode()
            computed: T = json.loads(self._shared[position])
            return computed

        self._onces.append(value)
        return value


def _adding(entries: list[Any], declare: Callable[[Any], Any]) -> Callable[[T], T]:
    def add(handler: T) -> T:
        entries.append((declare(handler), handler))
        return handler

    return add


def _description(handler: Callable[..., Any]) -> str:
    if not handler.__doc__:
        raise TypeError(f"give {handler.__name__} a docstring, which tells the model when to use it")
    return inspect.cleandoc(handler.__doc__)


def _as_text(result: Any) -> str:
    if result is None or isinstance(result, str):
        return result or ""
    return json.dumps(result, ensure_ascii=False, separators=(",", ":"), default=dataclasses.asdict)


class Exports:
    """The `handlers` interface, for one plugin."""

    plugin: Plugin

    def activate(self) -> Registration:
        return self._run(b"", self._registration)

    def handle_hook(self, index: int, shared: bytes, event: hooks.Event) -> hooks.Answer:
        return self._run(shared, lambda: lower(_handler(self.plugin._hooks, index)(Event(event))))

    def run_skill(self, index: int, shared: bytes, arguments: str) -> str:
        return self._run(shared, lambda: _as_text(_handler(self.plugin._skills, index)(arguments)))

    def call_tool(self, index: int, shared: bytes, input: str) -> str:
        return self._run(shared, lambda: _as_text(_handler(self.plugin._tools, index)(json.loads(input))))

    def _registration(self) -> Registration:
        plugin = self.plugin
        for value in plugin._onces:
            value()
        return Registration(
            hooks=[hook for hook, _ in plugin._hooks],
            skills=[skill for skill, _ in plugin._skills],
            agents=plugin._agents,
            tools=[tool for tool, _ in plugin._tools],
            shared=b"\n".join(value for _, value in sorted(plugin._shared.items())),
        )

    def _run(self, shared: bytes, handle: Callable[[], T]) -> T:
        stop_searching()
        try:
            self.plugin._shared = dict(enumerate(shared.splitlines()))
            for setup in self.plugin._setups:
                setup()
            return handle()
        except BaseException as error:
            raise Err(describe(error)) from None
        finally:
            # The interpreter never shuts down, which is when it would flush.
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(OSError):
                    stream.flush()


def _handler(entries: list[tuple[Any, T]], index: int) -> T:
    if index >= len(entries):
        raise PluginError("the plugin registered other handlers than at activation; use `plugin.once` to decide")
    return entries[index][1]

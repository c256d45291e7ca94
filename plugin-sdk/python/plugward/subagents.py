"""Child agents. Skills and tools may start them, given the `subagents` power; hooks never can."""

from wit_world.imports import subagents
from wit_world.imports.subagents import Outcome, Status, describe_failure

from ._errors import checked

__all__ = ["Outcome", "Status", "Subagent", "describe_failure"]


class Subagent:
    """A child agent. It is cancelled when nothing refers to it, or when the call ends."""

    @checked
    def __init__(
        self,
        agent: str | None = None,
        *,
        system_prompt: str | None = None,
        tools: list[str] | None = None,
        model: str | None = None,
        max_turns: int | None = None,
    ) -> None:
        """What is left out comes from the named agent, then from the parent. `tools` only narrows."""
        self._child = subagents.fork(subagents.Config(agent, system_prompt, tools, model, max_turns))

    @checked
    def run(self, task: str) -> "Subagent":
        """Starts the child on a task and returns at once, so that several can work in parallel."""
        self._child.run(task)
        return self

    @checked
    def result(self) -> Outcome:
        """Waits for the task to end."""
        return self._child.result()

    def cancel(self) -> None:
        """Stops the child."""
        self._child.cancel()

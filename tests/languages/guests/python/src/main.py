import random
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import plugward
from plugward import Answer, Event, Plugin, PluginError, ask, deny, http, sessions, skills, state, subagents

WARMED = "WARM".lower()

plugin = Plugin()
plugin.agent("reviewer", "Reviews.", "Be kind.", tools=["Read"], model="small")


@plugin.once
def first() -> Any:
    plugward.log("info", "activating")
    if plugward.option("word") is None:
        raise PluginError("no word")
    return plugward.option("word")


second = plugin.once(lambda: "two\nlines")


@plugin.guard("PreToolUse", matcher="Bash", timeout_ms=5000)
def before(event: Event) -> Answer | None:
    match command := event.tool.input["command"]:
        case "pass":
            return None
        case "ask":
            return ask("sure?")
        case "all":
            return Answer("allow", context="c", message="m", stop="s", updated_input={"a": 1})
    common = [event.name, event.session_id, event.cwd, event.transcript_path, event.subject]
    return deny(join([*common, event.tool.id, event.tool.name, command]))


plugin.on("PostToolUse")(lambda event: Answer(context=event.tool.error or event.tool.response["stdout"]))
plugin.on("UserPromptSubmit")(lambda event: Answer(context=event.prompt))
plugin.on("Stop")(lambda event: Answer(context=event.turn_end.last_message if event.turn_end.continued else ""))


@plugin.setup
def add_last_hook() -> None:
    plugin.on("SessionStart")(lambda event: Answer(context=event.payload()["extra"]))


@plugin.skill("shared")
def shared(_: str) -> str:
    """Gives what activation computed."""
    return join([first(), second(), WARMED])


@plugin.skill("probe", argument_hint="<what>")
def probe(arguments: str) -> str:
    """Tries an import."""
    what, _, argument = arguments.partition(" ")
    return join(attempt(what, argument))


@plugin.tool
def repeat(text: Annotated[str, "What to say"], times: Annotated[int, "How often"] = 1) -> str:
    """Repeats text."""
    return text * times


@dataclass
class Options:
    word: str
    count: int
    tags: list[str]
    unset: str = "none"


def join(parts: list[Any]) -> str:
    return "|".join(map(str, parts))


def explode() -> Any:
    raise ValueError("kaboom")


def attempt(what: str, argument: str) -> list[Any]:
    places = plugward.locations()
    match what:
        case "log":
            plugward.log("debug", argument)
            plugward.log("info", argument)
            plugward.log("warn", argument)
            plugward.log("error", argument)
            print("printed")
            return []
        case "options":
            options = plugward.options(Options)
            return [options.word, options.count, *options.tags, options.unset]
        case "env":
            return [plugward.env(argument) or "none"]
        case "locations":
            return [places.package, places.data, places.workspace, places.home]
        case "random":
            return [random.random()]
        case "clock":
            return [int(time.time())]
        case "error":
            try:
                return [skills.read(argument)]
            except plugward.HostError as error:
                return [re.sub(r"\B(?=[A-Z])", "-", type(error).__name__).lower()]
        case "state":
            state.put("k/a", "ü", condition=state.put("k/a", "é", condition="absent", ttl_ms=9000))
            state.put("k/b", "b")
            entry = state.get("k/a") or explode()
            keys = [entry.key for entry in state.scan("k/")]
            return [entry.value, entry.version, *keys, int(state.delete("k/b")), int(state.delete("k/b"))]
        case "files":
            notes = Path(f"{places.data}/notes")
            notes.mkdir()
            (notes / "a").write_text(Path(argument).read_text())
            (notes / "b").write_text("")
            (notes / "b").unlink()
            return [path.name for path in notes.iterdir()]
        case "http":
            response = http.send("POST", argument, headers={"x-probe": "1"}, json={"a": 1})
            return [response.status, response.headers["x-seen"], response.text()]
        case "skills":
            [skill] = skills.list_all()
            prompts = [part for prompt in skills.load_prompts().items() for part in prompt]
            return [skills.read(skill.name), skill.description, skill.argument_hint, *prompts]
        case "subagents":
            one = subagents.Subagent("reviewer", system_prompt="Be brief.", tools=["Read"], model="small", max_turns=3)
            one.run("one")
            two = subagents.Subagent().run("two")
            two.cancel()
            return [one.result().output, subagents.describe_failure(two.result())]
        case "sessions":
            [name] = sessions.list_ids()
            session, cached = sessions.load(name) or explode(), sessions.get_or_derive_facet(name) or explode()
            tool, derived = session.turns[0].tools[0].name, sessions.derive_facet(session)
            missing = sessions.load("other") or "none"
            return [tool, derived.first_prompt, cached.started_at, cached.tool_counts[0][1], missing]
        case "crash":
            return [explode()]
    raise PluginError(f"cannot {what}")

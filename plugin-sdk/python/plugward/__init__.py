"""Write plugward plugins in Python.

    from plugward import Answer, Event, Plugin, deny

    plugin = Plugin()

    @plugin.guard("PreToolUse", matcher="Bash")
    def check(event: Event) -> Answer | None:
        if "--no-verify" in event.tool.input["command"]:
            return deny("Let the commit hooks run.")
        return None

Top-level code runs once, at build time, and cannot reach the host. Every call starts from a
snapshot taken after it. Files, clocks and `random` work as usual, within the plugin's grant.
"""

from . import http, sessions, skills, state, subagents
from ._errors import Conflict, Failed, HostError, Invalid, NotFound, PluginError, Refused, Unavailable
from ._hook import Answer, Event, ToolCall, TurnEnd, allow, ask, deny
from ._host import Locations, env, locations, log, option, options
from ._plugin import Plugin

__all__ = [
    "Answer",
    "Conflict",
    "Event",
    "Failed",
    "HostError",
    "Invalid",
    "Locations",
    "NotFound",
    "Plugin",
    "PluginError",
    "Refused",
    "ToolCall",
    "TurnEnd",
    "Unavailable",
    "allow",
    "ask",
    "deny",
    "env",
    "http",
    "locations",
    "log",
    "option",
    "options",
    "sessions",
    "skills",
    "state",
    "subagents",
]

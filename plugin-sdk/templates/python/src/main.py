from plugward import Answer, Event, Plugin, deny

plugin = Plugin()


@plugin.guard("PreToolUse", matcher="Bash")
def check(event: Event) -> Answer | None:
    if "--no-verify" in event.tool.input["command"]:
        return deny("Let the commit hooks run.")
    return None

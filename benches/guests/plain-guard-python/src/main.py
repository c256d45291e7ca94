from plugward import Answer, Event, Plugin, deny

DANGEROUS = ["rm -rf ", "push --force", "reset --hard", "mkfs", "| sh"]

plugin = Plugin()


@plugin.guard("PreToolUse", matcher="Bash")
def check(event: Event) -> Answer | None:
    for phrase in DANGEROUS:
        if phrase in event.tool.input["command"]:
            return deny(f"The command contains `{phrase}`.")
    return None

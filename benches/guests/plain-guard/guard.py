"""The same guard as a command hook: the peer in the benchmarks."""

import json
import sys

DANGEROUS = ["rm -rf ", "push --force", "reset --hard", "mkfs", "| sh"]

command = json.load(sys.stdin)["tool_input"]["command"]
for phrase in DANGEROUS:
    if phrase in command:
        answer = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": f"The command contains `{phrase}`.",
        }
        json.dump({"hookSpecificOutput": answer}, sys.stdout)
        break

// The same guard as a command hook: the peer in the benchmarks.

const DANGEROUS = ["rm -rf ", "push --force", "reset --hard", "mkfs", "| sh"];

const { command } = JSON.parse(require("node:fs").readFileSync(0, "utf8")).tool_input;
const phrase = DANGEROUS.find((phrase) => command.includes(phrase));
if (phrase) {
  const hookSpecificOutput = {
    hookEventName: "PreToolUse",
    permissionDecision: "deny",
    permissionDecisionReason: `The command contains \`${phrase}\`.`,
  };
  console.log(JSON.stringify({ hookSpecificOutput }));
}

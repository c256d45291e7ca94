// A plugin as it would be written for AFK.

export default async function ({ registerHook, registerSkill, SubagentManager, describeFailure, ...api }) {
  registerHook("PreToolUse", async ({ toolName, input }) =>
    toolName === "bash" && input.command.includes("deploy") ? { decision: "block", reason: "not today" } : {},
  );
  registerSkill({
    name: "review",
    description: "Reviews twice.",
    async handler(input) {
      const manager = new SubagentManager({});
      const fork = () => manager.forkSubagent({ config: { model: "small" }, agentType: "review" });
      const [first, second] = await Promise.all([fork(), fork()]);
      await second.cancel();
      const results = await Promise.all([first.runToResult(input), second.runToResult(input)]);
      await manager.teardownAll();
      return [results[0].message.content, describeFailure(results[1])];
    },
  });
  registerSkill({
    name: "remember",
    description: "Uses state and the environment.",
    async handler() {
      const { version } = await api.statePut("notes", "a", { n: 1 });
      const swapped = await api.stateCas("notes", "a", version, { n: 2 });
      const again = await api.stateInsertIfAbsent("notes", "a", { n: 3 });
      const rows = await api.stateQuery("notes");
      return [swapped.matched, again.inserted, rows, api.env.GRANTED, api.env.WITHHELD, api.listSkills()];
    },
  });
}

import * as sdk from "plugward";
import { ask, deny, files, http, type Plugin, PluginError, sessions, skills, state, subagents } from "plugward";
import { z } from "zod";

const Repeat = z.object({ text: z.string().describe("What to say"), times: z.int().describe("How often").optional() });

const warmed = "WARM".toLowerCase();

function explode(): never {
  throw new Error("kaboom");
}

const probes: Record<string, (argument: string) => unknown[] | Promise<unknown[]>> = {
  log(message) {
    for (const level of ["debug", "info", "warn", "error"] as const) sdk.log(level, message);
    console.log("printed");
    return [];
  },
  options: () => ["word", "count", "tags", "unset"].flatMap((key) => sdk.option(key) ?? "none"),
  env: (name) => [sdk.env(name) ?? "none"],
  locations: () => Object.values(sdk.locations()),
  random: () => [Math.random()],
  clock: () => [Math.floor(Date.now() / 1000)],
  error(name) {
    try {
      return [skills.read(name)];
    } catch (error) {
      return [(error as sdk.HostError).kind];
    }
  },
  state() {
    state.put("k/a", "ü", { ifVersion: state.put("k/a", "é", { ifVersion: null, ttlMs: 9000 }) });
    state.put("k/b", "b");
    const entry = state.get("k/a");
    const keys = [...state.scan("k/")].map(({ key }) => key);
    return [entry?.value, entry?.version, ...keys, Number(state.remove("k/b")), Number(state.remove("k/b"))];
  },
  files(path) {
    const notes = `${sdk.locations().data}/notes`;
    files.createFolder(notes);
    const text = files.readText(path);
    files.write(`${notes}/a`, text.slice(0, 1));
    files.write(`${notes}/a`, text.slice(1), { append: true });
    files.write(`${notes}/b`, "");
    files.remove(`${notes}/b`);
    return files.list(notes).map(({ name }) => name);
  },
  http(url) {
    const response = http.send(url, { headers: { "x-probe": "1" }, json: { a: 1 } });
    return [response.status, response.headers["x-seen"], response.text()];
  },
  skills() {
    const [{ name, description, argumentHint }] = skills.list();
    return [skills.read(name), description, argumentHint, ...Object.entries(skills.loadPrompts()).flat()];
  },
  async subagents() {
    const config = { agent: "reviewer", systemPrompt: "Be brief.", tools: ["Read"], model: "small", maxTurns: 3 };
    const children = [subagents.spawn(config, "one"), subagents.spawn({}, "two")];
    children[1].cancel();
    const [first, second] = await Promise.all(children.map(async (child) => child.result())).finally(() => {});
    return [first.output, subagents.describeFailure(second)];
  },
  sessions() {
    const [id] = sessions.listIds();
    const session = sessions.load(id) ?? explode();
    const cached = sessions.getOrDeriveFacet(id) ?? explode();
    const tool = session.turns[0].tools[0].name;
    const missing = sessions.load("other") ?? "none";
    return [tool, sessions.deriveFacet(session).firstPrompt, cached.startedAt, cached.toolCounts[0][1], missing];
  },
  crash: () => [explode()],
};

export default async function (plugin: Plugin) {
  const first = plugin.once(async () => {
    sdk.log("info", "activating");
    return sdk.option("word") ?? Promise.reject(new PluginError("no word"));
  });
  const second = await plugin.once(() => "two\nlines");

  plugin.guard("PreToolUse", { matcher: "Bash", timeoutMs: 5000 }, ({ tool, ...event }) => {
    const { command } = tool.input;
    if (command === "pass") return;
    if (command === "ask") return ask("sure?");
    if (command === "all") return { ...sdk.allow(), context: "c", message: "m", stop: "s", updatedInput: { a: 1 } };
    const { name, sessionId, cwd, transcriptPath, subject } = event;
    return deny([name, sessionId, cwd, transcriptPath, subject, tool.id, tool.name, command].join("|"));
  });
  plugin.on("PostToolUse", ({ tool }) => ({ context: tool.error ?? (tool.response as { stdout: string }).stdout }));
  plugin.on("UserPromptSubmit", async ({ prompt }) => ({ context: await prompt }));
  plugin.on("Stop", ({ turnEnd }) => ({ context: (turnEnd.continued && turnEnd.lastMessage) || "" }));
  plugin.on("SessionStart", (event) => ({ context: String(event.payload().extra) }));

  plugin.skill(
    { name: "shared", description: "Gives what activation computed." },
    () => `${first}|${second}|${warmed}`,
  );
  plugin.skill({ name: "probe", description: "Tries an import.", argumentHint: "<what>" }, async (text) => {
    const [what, argument = ""] = text.split(" ");
    if (!probes[what]) throw new PluginError(`cannot ${what}`);
    return (await probes[what](argument)).join("|");
  });
  plugin.tool({ name: "repeat", description: "Repeats text.", input: Repeat }, ({ text, times = 1 }) =>
    text.repeat(times),
  );
  plugin.agent({ name: "reviewer", description: "Reviews.", prompt: "Be kind.", tools: ["Read"], model: "small" });
}

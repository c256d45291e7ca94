// The `probe` guest's verbs for files, as a Node hook.

const fs = require("node:fs");

const PLACES = {
  $data: "CLAUDE_PLUGIN_DATA",
  $home: "HOME",
  $package: "CLAUDE_PLUGIN_ROOT",
  $workspace: "CLAUDE_PROJECT_DIR",
};

const VERBS = {
  read: (path) => fs.readFileSync(path, "utf8"),
  stat: (path) => fs.statSync(path).size,
  list: fs.readdirSync,
  await(path) {
    while (!fs.existsSync(path));
  },
  write: fs.writeFileSync,
  append: fs.appendFileSync,
  create: (path) => fs.writeFileSync(path, "", { flag: "wx" }),
  mkdir: fs.mkdirSync,
  remove: fs.unlinkSync,
  rename: fs.renameSync,
  env: (name) => process.env[name] ?? "none",
};

function run(line) {
  const [verb, ...given] = line.split(" ").map((word) => word.replace(/\$\w+/, (name) => process.env[PLACES[name]]));
  try {
    return `ok ${VERBS[verb](...given) ?? ""}`.trim();
  } catch (error) {
    return `error ${error.message}`;
  }
}

const additionalContext = JSON.parse(fs.readFileSync(0)).tool_input.command.split("\n").map(run).join("\n");
console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", additionalContext } }));

// A throwaway user, with a home and a project, who runs the built plugward and looks at its console.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const repository = (below) => fileURLToPath(new URL(`../../${below}`, import.meta.url));

export class User {
  constructor(test) {
    this.home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "home-")));
    this.project = path.join(this.home, "storefront");
    fs.mkdirSync(path.join(this.project, ".git"), { recursive: true });
    const env = { HOME: this.home, PATH: "/usr/local/bin:/usr/bin:/bin", PLUGWARD_OFFLINE: "1" };
    this.options = { cwd: this.project, env, encoding: "utf8" };
    test.after(() => {
      this.server?.kill();
      this.run("daemon", "stop");
      fs.rmSync(this.home, { recursive: true });
    });
  }

  run(...args) {
    return execFileSync(repository("target/debug/plugward"), args, { ...this.options, stdio: "pipe" });
  }

  /** Writes a file, relative to the home folder. Anything but text is written as JSON. */
  write(below, content) {
    const file = path.join(this.home, below);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }

  read(below) {
    return fs.readFileSync(path.join(this.home, below), "utf8");
  }

  /** Writes a plugin whose hook runs `script` before each tool call, and gives its folder. */
  plugin(manifest, script) {
    const hook = { type: "command", command: 'sh "$CLAUDE_PLUGIN_ROOT/check.sh"' };
    this.write(`${manifest.name}/plugin.json`, manifest);
    this.write(`${manifest.name}/hooks/hooks.json`, { hooks: { PreToolUse: [{ hooks: [hook] }] } });
    this.write(`${manifest.name}/check.sh`, script);
    return path.join(this.home, manifest.name);
  }

  /** Sends the event before a tool call, and gives the decision. */
  call(tool_name, tool_input) {
    const event = { hook_event_name: "PreToolUse", session_id: "test", cwd: this.project, tool_name, tool_input };
    const options = { ...this.options, input: JSON.stringify(event) };
    return JSON.parse(execFileSync(repository("target/debug/plugward-hook"), ["--json"], options)).decision;
  }

  /** Starts the console, and gives its address. */
  async serve() {
    this.server = spawn(repository("target/debug/plugward"), ["console", "--no-open"], this.options);
    const [line] = await once(createInterface(this.server.stdout), "line");
    return line.split(" ").at(-1);
  }
}

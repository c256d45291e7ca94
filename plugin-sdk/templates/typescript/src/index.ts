import { deny, type Plugin } from "plugward";

export default function (plugin: Plugin) {
  plugin.guard("PreToolUse", { matcher: "Bash" }, ({ tool }) => {
    if (tool.input.command?.includes("--no-verify")) return deny("Let the commit hooks run.");
  });
}

import { deny, type Plugin } from "plugward";

const DANGEROUS = ["rm -rf ", "push --force", "reset --hard", "mkfs", "| sh"];

export default function (plugin: Plugin) {
  plugin.guard("PreToolUse", { matcher: "Bash" }, ({ tool }) => {
    const phrase = DANGEROUS.find((phrase) => tool.input.command?.includes(phrase));
    if (phrase) return deny(`The command contains \`${phrase}\`.`);
  });
}

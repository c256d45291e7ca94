// Plugins: what each may touch, and the reviews that wait.

import { ask } from "./api.js";
import { badge, button, code, el, empty, fill, fromHome, notice, picker, section, toast } from "./dom.js";

const STATUSES = {
  ready: ["ready", "good"],
  waiting: ["needs review", "warn"],
  update_waiting: ["update to review", "warn"],
  rejected: ["rejected", "bad"],
  forbidden: ["forbidden", "bad"],
};

const PART_TONES = { approved: "good", waiting: "warn", rejected: "bad", off: "plain" };

const waits = (plugin) => plugin.status.endsWith("waiting");

const status = (plugin) => (plugin.enabled ? badge(...STATUSES[plugin.status]) : badge("disabled"));

export async function plugins(main, { overview }) {
  const none = empty("No plugins yet", "Install one with ", code("plugward plugin install SOURCE"), ".");
  const row = (plugin) => [
    el("div.row", {}, el("b", {}, plugin.name), status(plugin)),
    el("small", {}, plugin.version ?? "no version"),
  ];
  const list = picker({ noun: "plugins", row, show, none });

  async function refresh() {
    await list.update((await ask("plugins")).sort((a, b) => waits(b) - waits(a)));
  }

  const change = (request, fields, done) => async () => {
    const { warning } = await ask(request, fields).catch((error) => ({ warning: error.message }));
    toast(warning ?? done);
    await refresh();
  };

  async function show({ name }) {
    const { plugin, source, digest, diff, newest, imposed, policy, problems } = await ask("plugin", { name });
    const [verb, enabled] = plugin.enabled ? ["Disable", false] : ["Enable", true];
    const toggle = button("plain", change("switch", { name, enabled }, `${verb}d ${name}.`), verb);
    const approve = (suggested) => change("approve", { name, digest, suggested }, `Approved ${name}.`);
    const review = el(
      "div.review",
      {},
      el("p", {}, diff === null ? "Its code does not run until you approve it." : "An update waits for your review."),
      button("plain", change("reject", { name, digest }, `Rejected ${name}.`), "Reject"),
      plugin.suggestions.length > 0 && button("plain", approve(true), "Approve with suggestions"),
      button("primary", approve(false), "Approve"),
    );
    const rulings = [...(policy?.rulings ?? []), ...(policy?.restrictions ?? [])].filter((it) => it.enforced);
    const versions = [...new Set([plugin.version, newest])].filter(Boolean).join(" → ");
    const isForbidden = policy?.decision === "deny";
    return [
      el("div.title", {}, el("h2", {}, name), versions && code(versions), imposed ? badge("required") : toggle),
      el("p.lead", {}, plugin.description),
      el("p.path", {}, `${fromHome(source, overview)} · ${digest.slice(0, 19)} · `, plugin.signer ?? "not signed"),
      !["ready", "forbidden"].includes(plugin.status) && !isForbidden && review,
      rulings.map(({ effect, rule }) =>
        notice(isForbidden ? "bad" : "plain", `The administrator's policy ${effect} (${rule}).`),
      ),
      problems.map((problem) => notice("warn", problem)),
      table("Permissions", plugin.permissions.map(permission), "It asks for nothing beyond its own files."),
      plugin.program_roots.length > 0 && programs(plugin.program_roots),
      plugin.suggestions.length > 0 && table("Suggestions", plugin.suggestions.map(permission)),
      table("What it runs", plugin.parts.map(part), "Nothing: it is only text."),
      plugin.withheld.length > 0 && table("Not used", plugin.withheld.map(withheld)),
      diff !== null && section("Changes in the update", filesOf(diff)),
    ];
  }

  await refresh();
  fill(main, list.element);
}

function table(title, rows, ifEmpty) {
  const row = (cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el("td", {}, cell)),
    );
  return section(title, rows.length ? el("table.facts", {}, rows.map(row)) : el("p.lead", {}, ifEmpty));
}

function permission({ kind, target, meaning, reason, granted, added, optional }) {
  const asked = optional ? badge("optional") : badge(added ? "new" : "not granted", "warn");
  return [code(`${kind} ${target}`), [meaning, el("small", {}, reason)], granted ? badge("granted", "good") : asked];
}

function programs(roots) {
  const summary = el("summary", {}, "Its commands can also read and run this machine's programs and toolchains");
  return el("details", {}, summary, el("p.path", {}, roots.join(" ")));
}

const part = ({ id, summary, state }) => [code(id), summary, badge(state, PART_TONES[state])];

const withheld = ({ part, reason }) => [part, reason, badge("withheld")];

const LINE_KINDS = { "+": "added", "-": "removed", "@": "place", " ": "same" };

/** A unified diff, as a box for each file. A hunk's own lines are counted, so that none can pass for a heading. */
function filesOf(diff) {
  const files = [];
  let left = 0;
  for (const line of diff.split(/[\r\n]+/).filter(Boolean)) {
    const hunk = line.match(/^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/);
    if (left > 0 || hunk || line.startsWith("\\ ")) {
      left += hunk ? Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1) : ({ " ": -2, "+": -1, "-": -1 }[line[0]] ?? 0);
      files.at(-1).append(el(`div.${LINE_KINDS[line[0]] ?? "place"}`, {}, line));
    } else if (!line.startsWith("--- a/")) {
      files.push(el("pre.diff", {}, el("div.file", {}, line.replace(/^\+\+\+ b\//, ""))));
    }
  }
  return files;
}

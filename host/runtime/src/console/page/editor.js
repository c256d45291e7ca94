// The skill editor: fields on one side, and on the other what plugward makes of them.

import { ask } from "./api.js";
import { button, el, fill, key, notice, prose } from "./dom.js";

const TONES = { error: "bad", warning: "warn", note: "plain" };

/** Milliseconds without typing before a draft is checked. */
const PAUSE = 150;

const field = (label, control) => el("label", {}, el("span.label", {}, label), control);

export function newSkill({ workspace, trusted }, saved) {
  const name = el("input", { placeholder: "release-notes", autofocus: true, spellcheck: false });
  const description = el("input", { placeholder: "What it does, and when to use it" });
  const body = el("textarea", { placeholder: "The steps to follow. $ARGUMENTS is what the user typed." });
  const project = trusted ? "This project" : "This project (loads after plugward trust)";
  const scope = el(
    "select",
    {},
    el("option", { value: "user" }, "Me, in every project"),
    el("option", { value: "project", disabled: !workspace }, project),
  );
  const draft = () => ({
    name: name.value.trim(),
    description: description.value,
    body: body.value,
    in_project: scope.value === "project",
  });
  const first = el("div.pair", {}, field("Name", name), field("Scope", scope));
  open("New skill", [first, field("Description", description), field("Instructions", body)], draft, saved);
}

export function editSkill({ skill, text, digest }, saved) {
  const source = el("textarea", { value: text, autofocus: true, spellcheck: false });
  const draft = () => ({ name: skill.name, text: source.value, based_on: digest });
  open(`Edit ${skill.name}`, field("File", source), draft, saved);
}

function open(title, fields, draft, saved) {
  const [problems, preview, outcome] = [el("div", { ariaLive: "polite" }), el("div"), el("div", { role: "alert" })];
  const atFirst = JSON.stringify(draft());
  const isChanged = () => JSON.stringify(draft()) !== atFirst;
  let timer;
  let checks = 0;

  async function check() {
    const mine = ++checks;
    const failed = (error) => ({ problems: [{ severity: "error", message: error.message }], markup: [] });
    const result = await ask("preview", { draft: draft() }).catch(failed);
    if (mine !== checks) return;
    fill(problems, result.problems.length ? result.problems.map(describe) : notice("good", "No problems."));
    fill(preview, el("p.lead", {}, result.description), prose(result.markup));
  }

  async function save() {
    try {
      const { name } = await ask("save", { draft: draft() });
      dialog.close();
      await saved(name);
    } catch (error) {
      fill(outcome, notice("bad", error.message));
    }
  }

  function leave() {
    if (!isChanged() || confirm("Discard your changes?")) dialog.close();
  }

  function onkeydown(event) {
    const action = event.key === "Escape" ? leave : event.key === "s" && (event.ctrlKey || event.metaKey) && save;
    if (!action) return;
    event.preventDefault();
    action();
  }

  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE);
  }

  const actions = [button("plain", leave, "Cancel", key("Esc")), button("primary", save, "Save", key("Ctrl S"))];
  const result = el("div.result", {}, el("span.label", {}, "Preview"), problems, preview);
  const dialog = el(
    "dialog",
    { ariaLabel: title, onkeydown, oninput },
    el("div.title", {}, el("h2", {}, title), actions),
    outcome,
    el("div.editor", {}, el("div.fields", {}, fields), result),
  );
  const guard = (event) => isChanged() && event.preventDefault();
  addEventListener("beforeunload", guard);
  dialog.onclose = () => {
    removeEventListener("beforeunload", guard);
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
  if (draft().name) check();
  else fill(problems, notice("plain", "Give it a name and a description. It is checked as you type."));
}

function describe({ severity, line, message, fix }) {
  return notice(TONES[severity], line && `Line ${line}: `, message, fix && `; ${fix}`);
}

// The skill picker.

import { ask } from "./api.js";
import { badge, button, code, el, empty, fill, fromHome, key, notice, picker, prose, toast } from "./dom.js";
import { editSkill, newSkill } from "./editor.js";

export async function skills(main, { signal, overview }) {
  const problems = el("div.banner");
  const create = button("primary", () => newSkill(overview, saved), "New skill");
  const none = empty("No skills yet", "A skill is instructions that your agent can use by name.");
  const list = picker({ noun: "skills", row, show, none, tools: create });

  async function refresh(name) {
    const catalog = await ask("skills");
    fill(
      problems,
      catalog.problems.map((problem) => notice("warn", problem)),
    );
    await list.update(catalog.skills, name);
  }

  async function saved(name) {
    toast(`Saved ${name}.`);
    await refresh(name);
  }

  /** Reads the file afresh, since the pane may have been open for a while. */
  async function edit(name) {
    try {
      const opened = await ask("skill", { name });
      if (opened.text === null) toast(`${name} is not among your own skills or this project's, so it is read-only.`);
      else editSkill(opened, saved);
    } catch (error) {
      toast(error.message);
    }
  }

  async function show({ name }) {
    const { skill, markup, text } = await ask("skill", { name });
    const action = text === null ? badge("read-only") : button("plain", () => edit(name), "Edit", key("Ctrl E"));
    return [
      el("div.title", {}, el("h2", {}, `/${skill.name}`), skill.argument_hint && code(skill.argument_hint), action),
      el("p.lead", {}, skill.description),
      skill.origin !== "built-in" && el("p.path", {}, fromHome(skill.path, overview)),
      skill.shadowed_by && notice("warn", `A ${skill.shadowed_by} skill has this one's plain name.`),
      skill.kind === "code" ? notice("plain", "This skill is code in a plugin, with no text to read.") : prose(markup),
    ];
  }

  function onKey(event) {
    if (event.key !== "e" || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog")) return;
    event.preventDefault();
    if (list.picked()) edit(list.picked());
  }

  addEventListener("keydown", onKey, { signal });
  await refresh();
  fill(main, problems, list.element);
}

function row(skill) {
  const isOwn = ["user", "project"].includes(skill.origin);
  const title = el("div.row", {}, el("b", {}, skill.name), badge(skill.origin, isOwn ? "good" : "plain"));
  return [title, el("small", {}, skill.description)];
}

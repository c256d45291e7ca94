// Builds elements. Every string becomes a text node, and nothing is ever parsed as HTML.

/** What could hide or reorder text, which must not happen in a review. */
const HAZARDS = /[^\P{Cc}\n\r\t]|\p{Bidi_Control}/gu;

const shown = (child) =>
  child instanceof Node ? child : String(child).replace(HAZARDS, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/** Replaces what an element holds. Lists are flattened, and what is absent is left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...present.map(shown));
  return element;
}

/** An element, written as `tag.class.class`, with its properties and children. */
export function el(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), children);
  element.classList.add(...classes);
  return Object.assign(element, properties);
}

export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, {}, text);

export const notice = (tone, ...children) => el(`p.notice.${tone}`, {}, children);

export const empty = (title, ...advice) => el("div.empty", {}, el("h2", {}, title), el("p", {}, advice));

/** A path as its user would type it. */
export const fromHome = (path, { home }) => (path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path);

export const code = (text) => el("code", {}, text);

export const key = (text) => el("kbd", { ariaHidden: "true" }, text);

export const section = (title, ...children) => el("section", {}, el("h3.label", {}, title), children);

export function button(kind, onclick, ...label) {
  return el(`button.${kind}`, { type: "button", onclick }, label);
}

let toastTimer;

export function toast(text) {
  const element = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 6000);
}

/** Markdown, from the steps that plugward has parsed it into. */
export function prose(steps) {
  const open = [el("div.prose")];
  for (const step of steps) {
    if (step === "close") open.pop();
    else if (step.open) open.push(open.at(-1).appendChild(el(step.open)));
    else open.at(-1).append(shown(step.text));
  }
  return open[0];
}

/**
 * A list to search and pick from, beside a pane for the item that is picked.
 *
 * `row` gives an item's children, and `show` the pane's. Items have a `name`.
 */
export function picker({ noun, row, show, none, tools }) {
  let items = [];
  let picked;
  const search = el("input", { type: "search", placeholder: `Search ${noun}`, ariaLabel: `Search ${noun}` });
  const list = el("div.list", { role: "listbox", ariaLabel: noun });
  const pane = el("article.pane");
  const found = () => {
    const words = search.value.trim().toLowerCase();
    return items.filter((item) => `${item.name} ${item.description ?? ""}`.toLowerCase().includes(words));
  };

  async function pick(name) {
    const visible = found();
    const item = visible.find((item) => item.name === name) ?? visible[0];
    const hadFocus = list.contains(document.activeElement);
    picked = item?.name;
    const option = (each) => {
      const state = { ariaSelected: String(each === item), tabIndex: each === item ? 0 : -1 };
      return el("div.option", { role: "option", onclick: () => pick(each.name), ...state }, row(each));
    };
    fill(list, visible.map(option));
    const chosen = list.children[visible.indexOf(item)];
    chosen?.scrollIntoView({ block: "nearest" });
    if (hadFocus) chosen?.focus();
    if (!item) return fill(pane, items.length ? empty("Nothing matches", `No ${noun} mention that.`) : none);
    const content = await show(item).catch((error) => notice("bad", error.message));
    if (picked === item.name) fill(pane, content);
  }

  function move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const names = found().map((item) => item.name);
    const next = step && names[names.indexOf(picked) + step];
    if (step) event.preventDefault();
    if (next) pick(next);
  }

  search.oninput = () => pick(picked);
  const side = el("aside", { onkeydown: move }, el("div.tools", {}, search, tools), list);
  return {
    element: el("div.split", {}, side, pane),
    picked: () => picked,
    /** Takes new items. To name one of them picks it, whatever was searched for. */
    update(newItems, name) {
      items = newItems;
      if (name) search.value = "";
      return pick(name ?? picked);
    },
  };
}

// Switches between the views. Each fills `main`, and stops its work when `signal` aborts.

import { activity } from "./activity.js";
import { ask, takeToken } from "./api.js";
import { badge, el, empty, fill, toast } from "./dom.js";
import { plugins } from "./plugins.js";
import { skills } from "./skills.js";

const VIEWS = { "#skills": skills, "#plugins": plugins, "#activity": activity };

let current = new AbortController();

async function route() {
  takeToken();
  toast();
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const hash = location.hash in VIEWS ? location.hash : "#skills";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === hash ? "page" : null;
  // A view that is slow to load fills an element that has left the page.
  const main = el("main");
  document.querySelector("main").replaceWith(main);
  try {
    const overview = await ask("overview");
    const place = el("span.place", { title: overview.workspace ?? "" }, overview.workspace?.split("/").at(-1));
    const trust = overview.workspace && (overview.trusted ? badge("trusted", "good") : badge("not trusted", "warn"));
    fill(document.getElementById("context"), place, trust, overview.managed && badge("managed policy"));
    await VIEWS[hash](main, { signal, overview });
  } catch (error) {
    fill(main, empty("This cannot be shown", error.message));
  }
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select") || document.querySelector("dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const hash = Object.keys(VIEWS)[Number(event.key) - 1];
  if (hash) location.hash = hash;
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("input[type=search]")?.focus();
  }
});
addEventListener("hashchange", route);
route();

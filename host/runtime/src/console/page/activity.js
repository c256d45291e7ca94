// The audit log as it grows, and how long each plugin's hooks take.

import { ask } from "./api.js";
import { badge, code, el, empty, fill, notice, section } from "./dom.js";

/** Milliseconds between looks at the log. */
const PACE = 1000;

const MAX_ENTRIES = 1000;
const MAX_ROWS = 200;
const MAX_BARS = 48;

const TONES = { pass: "plain", allow: "good", ask: "warn", deny: "bad", refused: "bad", no_verdict: "warn" };

export async function activity(main, { signal }) {
  let [entries, cursor] = [[], 0];
  const [trouble, charts, log] = [el("div"), el("div.charts"), el("div")];
  const search = el("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter events", oninput: draw });
  const quiet = el("input", { type: "checkbox", onchange: draw });
  const tools = el("div.tools", {}, search, el("label.check", {}, quiet, "Hide passes"));
  const body = el("article.pane.wide", {}, trouble, section("Hook latency", charts), section("Events", tools, log));
  const titles = el(
    "tr",
    {},
    ["Time", "Outcome", "Plugins", "What", "Took"].map((title) => el("th", {}, title)),
  );
  const none = empty("Nothing has happened yet", "Calls appear here once you ", code("plugward connect"), " an agent.");

  function draw() {
    const runs = new Map();
    for (const run of entries.flatMap(({ entry }) => entry.hooks ?? [])) {
      if (!runs.has(run.plugin)) runs.set(run.plugin, []);
      runs.get(run.plugin).push(run);
    }
    const names = [...runs.keys()].sort();
    fill(
      charts,
      names.length ? names.map((name) => chart(name, runs.get(name))) : el("p.lead", {}, "No hook has run."),
    );

    const words = search.value.trim().toLowerCase();
    const isWanted = ({ entry, text }) =>
      !(quiet.checked && entry.decision === "pass") && `${who(entry)} ${text}`.toLowerCase().includes(words);
    const rows = entries.filter(isWanted).slice(-MAX_ROWS).reverse().map(row);
    fill(log, rows.length ? el("table.log", {}, titles, rows) : el("p.lead", {}, "No event matches."));
  }

  async function follow() {
    if (signal.aborted) return;
    try {
      const news = await ask("activity", { after: cursor });
      [entries, cursor] = [[...entries, ...news.entries].slice(-MAX_ENTRIES), news.cursor];
      if (news.entries.length) draw();
      fill(trouble);
    } catch (error) {
      fill(trouble, notice("bad", error.message));
    }
    const content = entries.length || trouble.firstChild ? body : none;
    if (main.firstChild !== content) fill(main, content);
    setTimeout(follow, PACE);
  }

  await follow();
}

const who = (entry) => entry.plugin ?? [...new Set(entry.hooks?.map((run) => run.plugin))].join(", ");

function duration(micros) {
  if (micros < 1000) return `${micros} µs`;
  return micros < 999_500 ? `${(micros / 1000).toPrecision(3)} ms` : `${(micros / 1e6).toFixed(1)} s`;
}

function row({ entry, text, remedy }) {
  const kind = entry.decision ?? entry.action;
  const what = text.replace(`; to allow it, run: ${remedy}`, "").replace(new RegExp(`^${kind}: `), "");
  const slowest = entry.hooks && Math.max(...entry.hooks.map((run) => run.micros));
  return el(
    "tr",
    {},
    el("td.figure", { title: entry.time }, new Date(entry.time).toLocaleTimeString()),
    el("td", {}, badge(kind.replaceAll("_", " "), TONES[kind])),
    el("td.who", { title: who(entry) }, who(entry)),
    el("td.what", {}, what, remedy && el("small", {}, "To allow it: ", code(remedy))),
    el("td.figure", {}, entry.hooks && duration(slowest)),
  );
}

/** Bars for the latest calls. They reach up to twice the 95th percentile, so that one slow start flattens nothing. */
function chart(name, runs) {
  const sorted = runs.map((run) => run.micros).sort((a, b) => a - b);
  const [median, high] = [0.5, 0.95].map((share) => sorted[Math.floor((sorted.length - 1) * share)]);
  const top = Math.min(2 * high, sorted.at(-1));
  const bars = runs.slice(-MAX_BARS).map(({ micros, outcome }) => {
    const bar = el(`i.${TONES[outcome] ?? "warn"}`, { title: `${duration(micros)}, ${outcome}` });
    bar.style.height = `${Math.min(100, (100 * micros) / top)}%`;
    return bar;
  });
  return el(
    "figure",
    {},
    el("figcaption.row", {}, el("b", {}, name), el("small", {}, runs.length === 1 ? "1 call" : `${runs.length} calls`)),
    el(
      "div.row",
      {},
      el("big", {}, duration(median), el("small", {}, "median")),
      el("small", {}, `p95 ${duration(high)}`),
    ),
    el("div.bars", { role: "img", ariaLabel: `The times of the last ${bars.length} calls of ${name}` }, bars),
  );
}

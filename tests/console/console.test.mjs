// The console, in a real browser. Give a folder to have screenshots saved there.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import { repository, User } from "./user.mjs";

const { chromium } = createRequire(repository("target/console-tools/"))("playwright-core");
const executablePath = execSync("command -v chromium", { encoding: "utf8" }).trim();
const screenshots = process.argv[2];

const MARKUP = `<img src=x onerror="document.title='ran'"><b id="injected">bold</b>`;

/** Opens a user's console. Any error in the page's scripts fails the test. */
async function visit(t, user) {
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => assert.deepEqual(errors, []));
  await page.goto(await user.serve());
  await page.getByRole("option").first().waitFor();
  return page;
}

const sees = (scope, text) => scope.getByText(text).first().waitFor();

async function photograph(page, name) {
  for (const colorScheme of screenshots ? ["dark", "light"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: path.join(screenshots, `${name}-${colorScheme}.png`) });
  }
}

test("only its own page, with the token, is answered", async (t) => {
  const url = new URL(await new User(t).serve());
  const authorization = `Bearer ${url.hash.split("=")[1]}`;
  async function status(headers) {
    const options = { method: "POST", headers: { "content-type": "application/json", ...headers } };
    const [response] = await once(request(new URL("/api", url), options).end('{"request": "plugins"}'), "response");
    return response.resume().statusCode;
  }
  assert.equal(await status({ authorization, origin: url.origin }), 200);
  assert.equal(await status({}), 401);
  assert.equal(await status({ authorization: `${authorization}0` }), 401);
  assert.equal(await status({ authorization, host: `rebound.example:${url.port}` }), 403);
  assert.equal(await status({ authorization, origin: "http://127.0.0.1:1" }), 403);
});

test("a skill is checked as it is typed, saved, and edited without losing anyone's changes", async (t) => {
  const user = new User(t);
  user.run("trust");
  const page = await visit(t, user);
  assert.doesNotMatch(page.url(), /token/);
  await page.getByRole("button", { name: "New skill" }).click();
  const dialog = page.getByRole("dialog");
  await page.keyboard.type("Release Notes");
  await sees(dialog, "cannot be a skill's name");
  await dialog.getByLabel("Name").fill("release-notes");
  await dialog.getByLabel("Description").fill("Writes release notes: use it before a tag");
  await dialog.getByLabel("Instructions").fill("# Notes\n\n1. Read `git log`.\n2. Sum up **$ARGUMENTS**.");
  await dialog.getByLabel("Scope").selectOption("project");
  await sees(dialog.locator("strong"), "$ARGUMENTS");
  await photograph(page, "editor");
  await page.keyboard.press("Control+s");
  await page.getByRole("heading", { name: "/release-notes" }).waitFor();
  assert.match(user.run("skill", "render", "release-notes", "v2"), /Sum up \*\*v2\*\*/);
  await photograph(page, "skills");

  const file = "storefront/.agents/skills/release-notes/SKILL.md";
  const written = (body) => `---\nname: release-notes\ndescription: Notes\nlicense: MIT\n---\n${body}\n`;
  user.write(file, written("First").replaceAll("\n", "\r\n"));
  await page.keyboard.press("Control+e");
  await dialog.getByLabel("File").fill(written("Second"));
  await page.keyboard.press("Control+s");
  await sees(page.locator(".pane"), "Second");
  assert.equal(user.read(file), written("Second").replaceAll("\n", "\r\n"));

  await page.keyboard.press("Control+e");
  await dialog.getByLabel("File").fill(written("Mine"));
  user.write(file, written("Theirs"));
  await page.keyboard.press("Control+s");
  await sees(dialog, "was changed elsewhere");
  assert.equal(user.read(file), written("Theirs"));
  assert.equal(await dialog.getByLabel("File").inputValue(), written("Mine"));
});

test("the keyboard reaches every view, and empty ones say what to do", async (t) => {
  const page = await visit(t, new User(t));
  await page.keyboard.press("/");
  await page.keyboard.type("write-");
  await page.keyboard.press("ArrowDown");
  await page.getByRole("option").nth(1).and(page.locator("[aria-selected=true]")).waitFor();
  await page.keyboard.press("Control+e");
  await sees(page.getByRole("status"), "read-only");
  await page.keyboard.press("Tab");
  await page.keyboard.press("2");
  await sees(page, "plugward plugin install");
  await page.keyboard.press("3");
  await sees(page, "Nothing has happened yet");
  await photograph(page, "empty");
});

test("a page whose token is out of date takes a new address", async (t) => {
  const user = new User(t);
  const page = await visit(t, user);
  const token = await page.evaluate(() => sessionStorage.getItem("token"));
  await page.goto(new URL("#token=old", page.url()).href);
  await sees(page, "which holds the key");
  await page.goto(new URL(`#token=${token}`, page.url()).href);
  await page.getByRole("option").first().waitFor();
});

test("an update is reviewed by its diff, and calls appear as they happen", async (t) => {
  const user = new User(t);
  const manifest = { name: "team-checks", description: "Checks each tool call against the team's conventions." };
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a manifest's own syntax
  const permissions = { read: [{ value: "${workspace}", reason: "To find the conventions" }] };
  const script = '#!/bin/sh\ntest -f CONVENTIONS.md || exit 0\ngrep -q "npm publish" && exit 2\nexit 0\n';
  const guards = ["command-guard", "secret-guard"].map((name) => repository(`sample-plugins/${name}`));
  user.run(
    "plugin",
    "install",
    "--approve",
    ...guards,
    user.plugin({ ...manifest, version: "1.0.0", permissions }, script),
  );
  const update = (version, line) => {
    const more = { ...permissions, net: [{ value: "ci.example.com", reason: "To ask if the build is green" }] };
    user.plugin({ ...manifest, version, permissions: more }, script.replace("\ntest", `\n${line}\ntest`));
    user.run("plugin", "update", "team-checks");
  };
  update("1.1.0", "true");

  const page = await visit(t, user);
  await page.keyboard.press("2");
  await sees(page, "send what it sees to ci.example.com");
  update("1.2.0", "grep -q deploy && echo deploy >> deploys.log");
  await page.getByRole("button", { name: "Approve" }).click();
  await sees(page.getByRole("status"), "changed after it was shown");
  await sees(page.locator(".added"), "deploys.log");
  await page.reload();
  await sees(page.locator(".added"), "deploys.log");
  await sees(page, "1.0.0 → 1.2.0");
  await sees(page, "programs and toolchains");
  assert.deepEqual(await page.locator(".diff .file").allTextContents(), ["check.sh", "plugin.json"]);
  await photograph(page, "plugins");
  await page.getByRole("button", { name: "Approve" }).click();
  await sees(page.getByRole("status"), "Approved team-checks");
  assert.equal(JSON.parse(user.run("plugin", "inspect", "team-checks", "--json")).version, "1.2.0");

  await page.keyboard.press("3");
  await sees(page, "No hook has run");
  for (let round = 0; round < (screenshots ? 48 : 1); round++) user.call("Bash", { command: "cargo test" });
  assert.equal(user.call("Read", { file_path: path.join(user.project, ".env") }), "deny");
  user.call("Bash", { command: "make deploy" });
  user.call("Edit", { file_path: path.join(user.project, "README.md"), old_string: "a", new_string: "b" });
  await sees(page, "plugward plugin grant team-checks --write");
  await sees(page, "PreToolUse Edit");
  assert.equal(await page.getByRole("img", { name: /The times of/ }).count(), 3);
  await photograph(page, "activity");
});

test("what a plugin writes stays text", async (t) => {
  const user = new User(t);
  const manifest = { name: "sly", version: MARKUP, description: `${MARKUP}\u202e` };
  user.write(
    "sly/skills/a/SKILL.md",
    `---\ndescription: ${JSON.stringify(MARKUP)}\n---\n${MARKUP} ![a](/b) [c](javascript:1)`,
  );
  user.write(`sly/commands/${MARKUP.replace("/", "")}.md`, "A command with markup for its name");
  user.run("plugin", "install", "--approve", user.plugin(manifest, "true"));
  user.call(MARKUP, {});
  user.plugin(manifest, `# ${MARKUP}\n++ b/another-file\n`);
  user.run("plugin", "update");

  const page = await visit(t, user);
  async function isText(scope) {
    await sees(page.locator(scope), MARKUP);
    assert.equal(await page.locator("main :is(img, a, #injected)").count(), 0);
  }
  await page.getByRole("option", { name: "sly:a" }).click();
  await isText(".prose");
  await page.keyboard.press("2");
  await isText(".diff");
  assert.deepEqual(await page.locator(".diff .file").allTextContents(), ["check.sh"]);
  await sees(page.locator(".lead"), `${MARKUP}\\u{202e}`);
  await page.keyboard.press("3");
  await isText(".log");
  assert.equal(await page.title(), "plugward");
});

//! Finding, naming and reading skills and agents.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{User, assert_contains, repository};

impl User {
    /// Writes the skill `name` under `root`, which is relative to the workspace. Home is `..`.
    pub fn skill(&self, root: impl AsRef<Path>, name: &str, fields: &str, body: &str) -> PathBuf {
        let text = format!("---\nname: {name}\ndescription: About {name}.\n{fields}\n---\n{body}\n");
        self.write(root.as_ref().join(name).join("SKILL.md"), text)
    }

    /// Makes the folder of a plugin with a manifest and nothing else.
    pub fn empty_plugin(&self, name: &str) -> PathBuf {
        let folder = self.root.join(name);
        self.write(folder.join(".claude-plugin/plugin.json"), json!({ "name": name }).to_string());
        folder
    }

    /// The body that a model gets from a skill.
    #[track_caller]
    pub fn render(&self, words: &[&str]) -> String {
        let text = self.ok(&[&["skill", "render"], words].concat());
        let body = text.strip_prefix("Base directory").and_then(|rest| Some(rest.split_once("\n\n")?.1));
        body.unwrap_or(&text).trim_end().into()
    }

    /// What `skill list` or `agent list` shows, without what is built in.
    fn listed(&self, what: &str) -> Vec<Value> {
        let Value::Array(all) = self.json(&[what, "list"]) else { panic!("a listing is a list") };
        all.into_iter().filter(|entry| entry["origin"] != "built-in").collect()
    }

    fn names(&self, what: &str) -> Vec<String> {
        self.listed(what).iter().map(|entry| entry["name"].as_str().unwrap().into()).collect()
    }

    fn agent(&self, file: impl AsRef<Path>, name: &str, fields: &str) {
        self.write(file, format!("---\nname: {name}\ndescription: Works.\n{fields}\n---\nWork well.\n"));
    }
}

#[test]
fn every_root_is_read_and_a_projects_only_once_it_is_trusted() {
    let user = User::new();
    let own = ["../.afk", "../.agents", "../.config/plugward", "../.config/muse", "../.claude", "../.codex"];
    for (number, root) in own.iter().chain(&[".afk", ".agents", ".claude", ".codex"]).enumerate() {
        user.skill(format!("{root}/skills"), &format!("s{number}"), "", "Body");
    }
    user.write(".claude/commands/git/sync.md", "# Sync the fork\n\nDo it.");
    assert_eq!(user.names("skill"), ["s0", "s1", "s2", "s3", "s4", "s5"]);
    assert_contains(user.run(&["skill", "list"]).stderr, "plugward trust");
    assert_contains(user.fails(&["skill", "render", "s6"]), "plugward trust");

    user.ok(&["trust"]);
    assert_eq!(user.names("skill")[..6], ["s6", "s7", "s8", "s9", "git:sync", "s0"]);
    assert_eq!(user.json(&["skill", "show", "git:sync"])["description"], "Sync the fork");
}

#[test]
fn a_skill_that_loses_its_name_stays_reachable() {
    let user = User::new();
    user.ok(&["trust"]);
    let kit = user.empty_plugin("kit");
    for (root, body) in [(".afk/skills", "afk"), (".agents/skills", "agents"), ("../.agents/skills", "user")] {
        user.skill(root, "ship", "", body);
    }
    user.skill("../.agents/skills", "write-skill", "", "mine");
    user.skill(kit.join("skills"), "ship", "", "kit");
    user.skill(kit.join("skills"), "solo", "", "solo");
    user.install(&kit);

    assert_eq!(user.names("skill"), ["ship", "project:ship", "user:ship", "user:write-skill", "kit:ship", "kit:solo"]);
    let bodies =
        ["ship", "project:ship", "user:ship", "kit:ship", "solo", "user:write-skill"].map(|it| user.render(&[it]));
    assert_eq!(bodies, ["afk", "agents", "user", "kit", "solo", "mine"]);
    assert_contains(user.ok(&["skill", "list"]), "user, shadowed by project");

    let other = user.empty_plugin("other");
    user.skill(other.join("skills"), "solo", "", "other");
    user.install(&other);
    assert_contains(user.fails(&["skill", "render", "solo"]), "choose one of kit:solo, other:solo");
    user.ok(&["plugin", "disable", "kit"]);
    assert_eq!(user.render(&["solo"]), "other");
}

#[test]
fn a_skill_linked_into_two_roots_is_listed_once() {
    let user = User::new();
    let file = user.skill("../.agents/skills", "ship", "", "Body");
    std::fs::create_dir_all(user.home.join(".claude/skills")).unwrap();
    symlink(file.parent().unwrap(), user.home.join(".claude/skills/ship")).unwrap();
    assert_eq!(user.names("skill"), ["ship"]);
}

#[test]
fn a_misnamed_skill_is_skipped_under_afk_and_loads_elsewhere() {
    let user = User::new();
    for root in [".afk/skills/strict", ".agents/skills/lenient"] {
        user.write(format!("../{root}/SKILL.md"), "---\nname: other\ndescription: d\n---\nBody");
    }
    assert_eq!(user.names("skill"), ["lenient"]);
    let warnings = user.run(&["skill", "list"]).stderr;
    assert_contains(
        &warnings,
        "SKILL.md:2: the name `other` does not match the folder `strict`, so the skill is skipped",
    );
    assert_contains(&warnings, "so the skill loads as `lenient`");
    assert_contains(user.fails(&["skill", "render", "strict"]), "does not match the folder");
}

#[test]
fn a_file_gives_the_same_skill_however_it_was_saved() {
    let user = User::new();
    let clean = "---\nname: tea\ndescription: >\n  Brew: café\n  style.\ntools:\n  - Read\n---\n\nPour $1.\nServe.\n";
    let show = |bytes: Vec<u8>| {
        user.write("../.agents/skills/tea/SKILL.md", bytes);
        user.json(&["skill", "show", "tea"])
    };
    let expected = show(clean.into());
    assert_eq!((&expected["description"], &expected["tools"]["only"]), (&json!("Brew: café style."), &json!(["Read"])));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for saved in [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.replace('\n', "\r").into(),
        format!("\n\n{}", clean.replace("---\n", "--- \t\n")).into(),
        clean.trim_end().into(),
    ] {
        assert_eq!(show(saved), expected);
    }
}

#[test]
fn a_hostile_file_costs_only_its_own_entry() {
    let user = User::new();
    let root = user.home.join(".agents/skills");
    user.skill(&root, "good", "", "Body");
    let level = |n: usize| format!("\nl{n}: &l{n} [{}]", format!("*l{},", n - 1).repeat(9));
    user.skill(&root, "bomb", &format!("l0: &l0 [x]{}", (1..30).map(level).collect::<String>()), "Body");
    let huge = user.skill(&root, "huge", "", "Body");
    std::fs::File::options().write(true).open(huge).unwrap().set_len(1 << 32).unwrap();
    user.write(root.join("latin/SKILL.md"), b"---\ndescription: caf\xe9\n---\n");
    for folder in ["fifo", "key"] {
        std::fs::create_dir(root.join(folder)).unwrap();
    }
    assert!(user.command("mkfifo").arg(root.join("fifo/SKILL.md")).status().unwrap().success());
    symlink(user.write("../.ssh/id_test", "not for a model"), root.join("key/SKILL.md")).unwrap();
    symlink(".", root.join("loop")).unwrap();
    symlink("self", root.join("self")).unwrap();

    assert_eq!(user.names("skill"), ["good"]);
    let warnings = user.run(&["skill", "list"]).stderr;
    for expected in [
        "bomb/SKILL.md:",
        "once aliases are expanded",
        "huge/SKILL.md: is larger than the limit",
        "latin/SKILL.md: is not UTF-8",
        "fifo/SKILL.md: is not a regular file",
        "key/SKILL.md: is a link to a file that is not Markdown",
        "loop: is a link that leads back",
        "self: cannot be read",
    ] {
        assert_contains(&warnings, expected);
    }
}

#[test]
fn a_description_cannot_drive_the_terminal() {
    let user = User::new();
    user.write("../.claude/commands/a.md", "---\ndescription: \"\\e[2Jgone\"\n---\n\x1b[2J");
    for command in [&["skill", "list"][..], &["skill", "show", "a"], &["skill", "render", "a"]] {
        assert!(!user.ok(command).contains('\x1b'), "{command:?}");
    }
}

#[test]
fn rendering_fills_in_arguments_and_folders_and_loses_no_input() {
    let user = User::new();
    let file = user.skill(
        "../.agents/skills",
        "move",
        "",
        "Move $1 to $2 with ${SKILL_ROOT}/go. Tea is $1.75.\n```\nSELECT $1\n```",
    );
    let folder = file.parent().unwrap().canonicalize().unwrap();
    let folder = folder.display();
    assert_eq!(
        user.ok(&["skill", "render", "move", "old attic", "--shed"]),
        format!(
            "Base directory for this skill: {folder}\n\nMove old attic to --shed with {folder}/go. Tea is $1.75.\n```\nSELECT $1\n```\n"
        )
    );
    user.skill("../.agents/skills", "plain", "context: fork", "Think.");
    assert_eq!(user.render(&["plain", "about", "tea"]), "Think.\n\nARGUMENTS: about tea");
    assert_eq!(user.json(&["skill", "render", "plain", "tea"])["mode"], "fork");
    assert_eq!(user.render(&["plain", "--", "tea", "--json"]), "Think.\n\nARGUMENTS: tea --json");
}

#[test]
fn a_new_skill_works_at_once_and_replaces_nothing() {
    let user = User::new();
    let made = user.json(&["skill", "new", "brew", "--description", "Steps: \"boil\" #1"]);
    assert_eq!(user.listed("skill")[0]["description"], "Steps: \"boil\" #1");
    assert_contains(user.render(&["brew", "green"]), "The request: green");
    user.ok(&["plugin", "validate", "--strict", made["path"].as_str().unwrap()]);
    assert_contains(user.fails(&["skill", "new", "brew"]), "exists");
    assert_contains(user.fails(&["skill", "new", "../brew"]), "cannot be a skill's name");
    assert_contains(user.run(&["skill", "new", "shared", "--project"]).stderr, "plugward trust");
}

#[test]
fn the_built_in_skills_and_agents_meet_the_standard() {
    let user = User::new();
    let report = user.json(&[
        "plugin",
        "validate",
        "--strict",
        repository("host/runtime/src/catalog/builtin").to_str().unwrap(),
    ]);
    assert_eq!(report["diagnostics"], json!([]));
    assert_eq!(user.json(&["skill", "list"]).as_array().unwrap().len(), report["skills"].as_array().unwrap().len());
    assert_contains(user.render(&["write-skill", "x"]), "`$ARGUMENTS` is the whole input");
}

#[test]
fn agents_follow_their_precedence_and_a_plugins_keep_their_prefix() {
    let user = User::new();
    user.ok(&["trust"]);
    let kit = user.empty_plugin("kit");
    user.agent(kit.join("agents/scout.md"), "scout", "model: kit");
    user.install(&kit);
    assert_eq!(user.json(&["agent", "show", "scout"])["name"], "kit:scout");
    for root in ["../.claude", "../.afk", ".claude", ".afk"] {
        user.agent(format!("{root}/agents/a.md"), "scout", &format!("model: {root}\ntools: Read, Agent(kit:scout)"));
        assert_eq!(user.json(&["agent", "show", "scout"])["model"], root);
    }
    user.agent(".afk/agents/team/b.md", "scout", "");
    assert_eq!(user.names("agent"), ["scout", "team:b", "kit:scout"]);
    assert_contains(user.ok(&["agent", "show", "scout"]), "only Read, Agent(kit:scout)");
}

#[test]
fn an_agent_whose_tools_cannot_be_read_is_refused_and_nothing_stands_in() {
    let user = User::new();
    user.agent("../.afk/agents/general-purpose.md", "general-purpose", "tools: [Read");
    assert_contains(user.fails(&["agent", "show", "general-purpose"]), "general-purpose.md:4: `tools` cannot be read");
    assert!(!user.ok(&["agent", "list"]).contains("general-purpose"));
}

#[test]
fn validation_gives_the_file_line_cause_and_fix() {
    let user = User::new();
    let kit = user.empty_plugin("kit");
    user.write(kit.join("skills/bake/SKILL.md"), "---\nname: bake\ndescription: Bake bread. Steps: mix\n---\nBake $1.");
    user.skill(kit.join("skills/bake"), "rye", "", "!`date`");
    user.write(kit.join("commands/go.md"), "Go.");
    user.agent(kit.join("agents/scout.md"), "scout", "allowedTools: Grep");
    user.write(kit.join(".lsp.json"), "{}");
    user.write(
        kit.join("hooks/hooks.json"),
        r#"{"hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}]}}"#,
    );
    let path = kit.to_str().unwrap();

    let report = user.json(&["plugin", "validate", path]);
    let column =
        |list: &str, key: &str| report[list].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Vec<_>>();
    assert_eq!(column("skills", "name"), ["bake", "bake:rye"]);
    assert_eq!((column("commands", "name"), column("agents", "name")), (vec![json!("go")], vec![json!("scout")]));
    assert_eq!(column("parts", "id"), ["hook:Stop:1", "skill:bake:rye:shell"]);
    assert_eq!(column("withheld", "part"), ["language servers", "hook:Stop:1"]);
    let text = user.ok(&["plugin", "validate", path]);
    assert_contains(&text, "bake/SKILL.md:3: `description` is not valid YAML");
    assert_contains(&text, "put the value in quotes");
    assert_contains(&text, "`allowedTools` is taken to mean `allowed-tools`, so this can use only Grep");
    assert_contains(&text, "`$1` is the first argument");

    user.skill(".agents/skills", "loose", "", "Body");
    assert_eq!(user.json(&["plugin", "validate", ".agents/skills"])["skills"][0]["name"], "loose");
    assert_contains(user.fails(&["plugin", "validate", "--strict", path]), "is not valid");
    user.write(kit.join(".claude-plugin/plugin.json"), "{\n\"name\": \"kit\",}");
    let broken = user.run(&["plugin", "validate", path, "--json"]);
    assert_eq!(broken.code, Some(1));
    assert_eq!(serde_json::from_str::<Value>(&broken.stdout).unwrap()["diagnostics"][0]["line"], 2);
}

//! Marketplaces in each format, what their entries define, and plugins that need others.

use std::fs;

use serde_json::{Value, json};

use crate::harness::*;
use crate::repository::Repository;

const CLAUDE: &str = ".claude-plugin/marketplace.json";

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n---\nDo it.")
}

/// Adds a plugin at `plugins/NAME`, and gives its entry.
fn plugin(repository: &Repository<'_>, manifest: Value) -> Value {
    let name = manifest["name"].as_str().unwrap();
    repository.write(&format!("plugins/{name}/.claude-plugin/plugin.json"), &manifest);
    json!({"name": name, "source": format!("./plugins/{name}"), "version": manifest["version"]})
}

fn add<'a>(user: &'a User, name: &str, entries: impl FnOnce(&Repository<'a>) -> Value) -> Repository<'a> {
    let repository = user.repository(name);
    repository.write(CLAUDE, json!({"name": name, "plugins": entries(&repository)})).commit();
    user.ok(&["marketplace", "add", &repository.url]);
    repository
}

#[test]
fn the_catalog_of_each_tool_installs_from_git_and_from_a_folder() {
    let catalogs = [
        (CLAUDE, json!({"name": "shop", "plugins": [{"name": "tea", "source": "./kits/tea"}]})),
        (
            ".agents/plugins/marketplace.json",
            json!({"name": "shop", "plugins": [{"name": "tea", "source": {"source": "local", "path": "./kits/tea"}}]}),
        ),
        (
            "marketplace.json",
            json!({"schemaVersion": 1, "plugins": [{"name": "tea", "install": {"transport": "local-path", "source": "kits/tea"}}]}),
        ),
    ];
    for (file, catalog) in catalogs {
        let user = User::new();
        let shop = user.repository("shop");
        shop.write(file, format!("\u{feff}{catalog:#}").replace('\n', "\r\n"));
        shop.write("kits/tea/skills/brew/SKILL.md", skill("brew")).commit();
        for source in ["acme/shop", shop.path.to_str().unwrap()] {
            user.ok(&["marketplace", "add", source]);
            user.ok(&["plugin", "install", "tea@shop"]);
            assert!(user.names_from(&["skill", "list"]).contains(&"tea:brew".into()));
            user.ok(&["plugin", "remove", "tea"]);
            user.ok(&["marketplace", "remove", "shop"]);
        }
        assert_eq!(user.stored("repositories"), 0);
    }
}

#[test]
fn an_entry_of_an_unknown_kind_costs_only_itself() {
    let user = User::new();
    add(&user, "shop", |shop| {
        let pigeon = json!({"name": "post", "source": {"source": "pigeon"}, "description": "Green letters"});
        let mut tea = plugin(shop, json!({"name": "tea"}));
        tea["tags"] = json!(["green"]);
        json!([tea, pigeon, plugin(shop, json!({"name": "green-jam"}))])
    });
    assert_contains(
        user.ok(&["marketplace", "list", "shop"]),
        "[unsupported] plugward does not install from a source of kind `pigeon`",
    );
    assert_eq!(user.names_from(&["marketplace", "search", "GREEN"]), ["green-jam", "tea", "post"]);
    assert_contains(user.fails(&["plugin", "install", "post@shop", "tea@shop"]), "pigeon");
    assert_eq!(user.names_from(&["plugin", "list"]), ["tea"]);
    assert_contains(user.fails(&["plugin", "install", "greenjam@shop"]), "did you mean green-jam@shop?");

    user.ok(&["plugin", "install", "--all", "shop"]);
    assert_eq!(user.names_from(&["plugin", "list"]), ["green-jam", "tea"]);
}

#[test]
fn an_entry_in_another_repository_is_fetched_at_its_pin() {
    let user = User::new();
    let tools = user.repository("tools");
    let first = tools.speaker("1").write("kits/tea/SKILL.md", skill("tea")).commit();
    tools.git(&["tag", "v1"]);
    let second = tools.speaker("2").commit();
    tools.git(&["tag", "pinned--v2.0.0"]);
    add(&user, "shop", |_| {
        json!([
            {"name": "pinned", "source": {"source": "github", "repo": "acme/tools", "ref": "main", "sha": first}},
            {"name": "tagged", "source": {"source": "url", "url": tools.url, "ref": "v1"}},
            {"name": "tea", "source": {"source": "git-subdir", "url": "acme/tools", "path": "kits/tea"}},
            {"name": "needy", "source": "./", "dependencies": [{"name": "pinned", "version": "^2"}]},
        ])
    });
    assert_contains(user.fails(&["plugin", "install", "needy@shop"]), "needy needs pinned ^2, and cannot use 1");
    user.ok(&["plugin", "install", "pinned@shop", "tagged@shop", "tea@shop", "--approve"]);
    assert_eq!(
        ["pinned", "tagged", "tea"].map(|name| user.inspected(name)["commit"].clone()),
        [&*first, &first, &second]
    );
    assert_eq!(user.heard(), "1 1");
}

#[test]
fn a_remote_marketplace_cannot_reach_for_the_users_own_files() {
    let user = User::new();
    let (private, shop) = (user.repository("private"), user.repository("shop"));
    private.speaker("1").commit();
    let entries = json!([
        {"name": "url", "source": {"source": "url", "url": private.url}},
        {"name": "path", "source": "../private.git"},
        {"name": "link", "source": "./out"},
    ]);
    shop.write(CLAUDE, json!({"name": "shop", "plugins": entries})).link("out", "../private.git").commit();
    user.ok(&["marketplace", "add", "acme/shop"]);
    user.ok(&["marketplace", "add", shop.path.to_str().unwrap(), "--name", "folder"]);
    let cases = [
        ("url@shop", "your own disk"),
        ("path@shop", "leads outside"),
        ("link@shop", "not a folder"),
        ("link@folder", "outside"),
    ];
    for (source, cause) in cases {
        assert_contains(user.fails(&["plugin", "install", source]), cause);
    }
}

#[test]
fn an_entry_adds_to_a_manifest_or_with_strict_off_replaces_it() {
    let user = User::new();
    let shop = add(&user, "shop", |shop| {
        shop.speaker("1").write("skills/a/SKILL.md", skill("a")).write("skills/b/SKILL.md", skill("b"));
        let hooks = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo added"}]}]});
        json!([
            {"name": "speaker", "source": "./", "version": "9", "hooks": hooks},
            {"name": "only-a", "source": "./", "version": "9", "strict": false, "skills": ["./skills/a"]},
            {"name": "lsp", "source": "./skills", "strict": false, "lspServers": {}, "defaultEnabled": false},
            {"name": "hollow", "source": "./hooks"},
        ])
    });
    assert_eq!(user.json(&["plugin", "install", "speaker@shop", "--approve"])["version"], "1");
    assert_eq!(user.json(&["plugin", "install", "only-a@shop"])["version"], "9");
    assert_eq!(user.heard(), "1 added");
    let skills = user.names_from(&["skill", "list"]);
    assert_eq!(["only-a:a", "only-a:b", "speaker:b"].map(|name| skills.contains(&name.into())), [true, false, true]);
    let lsp = user.json(&["plugin", "install", "lsp@shop"]);
    assert_eq!((&lsp["enabled"], &lsp["withheld"][0]["part"]), (&json!(false), &json!("language servers")));

    assert_contains(user.fails(&["plugin", "install", "hollow@shop"]), "holds no plugin");

    // What an entry defines is code like any other.
    shop.write(CLAUDE, fs::read_to_string(shop.path.join(CLAUDE)).unwrap().replace("echo added", "echo swapped"))
        .commit();
    assert_eq!(user.json(&["plugin", "update", "speaker"])["plugins"][0]["outcome"], "pending");
    assert_eq!(user.heard(), "1 added");
}

#[test]
fn a_failed_update_leaves_the_catalog_and_its_plugins_working() {
    let user = User::new();
    let shop =
        add(&user, "shop", |shop| json!([plugin(shop, json!({"name": "tea"})), plugin(shop, json!({"name": "jam"}))]));
    user.ok(&["plugin", "install", "tea@shop"]);
    shop.write(CLAUDE, "{\n\"plugins\": [,").commit();
    assert_contains(user.fails(&["marketplace", "update"]), "marketplace.json:2");
    fs::rename(&shop.path, user.root.join("moved")).unwrap();
    assert_contains(user.fails(&["marketplace", "update", "shop"]), "cannot reach");
    assert_contains(user.fails(&["plugin", "update"]), "cannot reach");

    user.ok(&["plugin", "install", "jam@shop"]);
    assert_eq!(user.names_from(&["plugin", "list"]), ["jam", "tea"]);
}

#[test]
fn a_marketplace_follows_its_source_and_no_other_takes_its_name() {
    let user = User::new();
    let shop = add(&user, "shop", |shop| json!([plugin(shop, json!({"name": "tea", "version": "1.0.0"}))]));
    user.ok(&["plugin", "install", "tea@shop"]);
    let fake = user.repository("fake");
    fake.write(CLAUDE, json!({"name": "shop", "plugins": []})).commit();
    assert_contains(user.fails(&["marketplace", "add", &fake.url]), "--name");

    let entries =
        json!([plugin(&shop, json!({"name": "tea", "version": "2.0.0"})), plugin(&shop, json!({"name": "jam"}))]);
    shop.write(CLAUDE, json!({"name": "shop", "plugins": entries, "renames": {"jelly": "jam"}})).commit();
    user.ok(&["marketplace", "update"]);
    assert_eq!((user.names_from(&["marketplace", "search"]).len(), user.stored("repositories")), (2, 1));
    assert_contains(user.fails(&["plugin", "install", "jelly@shop"]), "install jam@shop");
    assert_eq!(user.inspected("tea")["version"], "1.0.0");

    user.ok(&["marketplace", "remove", "shop"]);
    user.ok(&["plugin", "update"]);
    assert_eq!(user.inspected("tea")["version"], "2.0.0");
}

#[test]
fn a_plugin_brings_those_that_it_needs_in_versions_that_will_do() {
    let user = User::new();
    add(&user, "shop", |shop| {
        for version in ["1.2.0", "1.10.0"] {
            plugin(shop, json!({"name": "water", "version": version, "dependencies": ["tea"]}));
            shop.commit();
            shop.git(&["tag", &format!("water--v{version}")]);
        }
        shop.speaker("1");
        json!([
            plugin(shop, json!({"name": "tea", "dependencies": [{"name": "water", "version": "^1.1"}, "speaker"]})),
            plugin(shop, json!({"name": "water", "version": "2.0.0"})),
            plugin(shop, json!({"name": "soup", "dependencies": [{"name": "water", "version": ">=2"}, "salt"]})),
            plugin(shop, json!({"name": "salt"})),
            {"name": "speaker", "source": "./"},
        ])
    });
    user.ok(&["plugin", "install", "tea@shop", "--approve"]);
    user.ok(&["plugin", "update"]);
    assert_eq!(user.inspected("water")["version"], "1.10.0");
    assert_eq!(user.inspected("speaker")["status"], "waiting", "only what the user named is approved");

    assert_contains(user.fails(&["plugin", "install", "soup@shop"]), "soup needs water >=2");
    assert_contains(user.fails(&["plugin", "update", "water", "--ref", "main"]), "tea needs water ^1.1");
    assert_eq!(user.names_from(&["plugin", "list"]), ["speaker", "tea", "water"]);

    assert_contains(user.fails(&["plugin", "remove", "water"]), "water is needed by tea");
    user.ok(&["plugin", "disable", "tea"]);
    user.ok(&["plugin", "remove", "water"]);
}

#[test]
fn a_dependency_from_another_marketplace_needs_the_catalogs_leave() {
    let user = User::new();
    add(&user, "well", |well| json!([plugin(well, json!({"name": "water"}))]));
    let shop = add(&user, "shop", |shop| json!([plugin(shop, json!({"name": "tea", "dependencies": ["water@well"]}))]));
    assert_contains(user.fails(&["plugin", "install", "tea@shop"]), "tea needs water@well; install that first");

    let entries = json!([{"name": "tea", "source": "./plugins/tea"}]);
    shop.write(CLAUDE, json!({"name": "shop", "plugins": entries, "allowCrossMarketplaceDependenciesOn": ["well"]}))
        .commit();
    user.ok(&["marketplace", "update", "shop"]);
    user.ok(&["plugin", "install", "tea@shop"]);
    assert_eq!(user.names_from(&["plugin", "list"]), ["tea", "water"]);
}

#[test]
fn nothing_that_an_author_wrote_reaches_the_terminal_as_an_escape() {
    let (user, trick) = (User::new(), "\u{1b}[2J\r\u{202e}");
    let shop = add(&user, "shop", |shop| {
        shop.speaker("1");
        json!([
            {"name": "speaker", "source": "./", "version": trick, "description": trick},
            {"name": trick, "source": "./"},
            {"name": "odd", "source": {"source": trick}},
        ])
    });
    let mut shown =
        vec![user.run(&["marketplace", "search"]), user.run(&["plugin", "install", "--all", "shop", "--approve"])];
    let manifest = json!({"name": "speaker", "version": trick, "description": trick, "mcpServers": {trick: {"command": "npx", "args": [trick]}}});
    shop.write("plugin.json", manifest).write(&format!("{trick}.sh"), trick).commit();
    let commands = [
        "plugin update",
        "plugin inspect speaker",
        "plugin diff speaker",
        "plugin approve speaker",
        "plugin list",
        "lock",
        "plugin install odd@shop",
    ];
    shown.extend(commands.map(|command| user.run(&command.split(' ').collect::<Vec<_>>())));
    for Ran { stdout, stderr, .. } in shown {
        let text = stdout + &stderr;
        assert_contains(&text, r"\u{1b}[2J");
        assert!(!text.contains(['\u{1b}', '\r', '\u{202e}']), "{text:?}");
    }
}

//! Each key of the managed policy, against what a user, a project and a plugin can try.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::command_hooks::printing;
use crate::harness::{User, assert_contains, built};
use crate::mcp_servers::{mock, packaged};

const POLICY: &str = "/etc/plugward/policy.yaml";

/// Those who can declare a hook, by the name of the plugin that it then belongs to.
const AUTHORS: [&str; 3] = ["kit", "project-settings", "user-settings"];

fn shell(line: &str) -> Value {
    json!({"type": "command", "command": line})
}

fn before_tools(handler: &Value) -> Value {
    json!({"PreToolUse": [{"hooks": [handler]}]})
}

fn saying(line: &str) -> Value {
    shell(&format!(
        r#"printf '{{"hookSpecificOutput": {{"hookEventName": "PreToolUse", "additionalContext": "%s"}}}}' "$({line})""#
    ))
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

impl User {
    /// Writes a file that this user's commands see in `/etc/plugward`.
    fn manage(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.write(self.root.join("etc/plugward").join(name), content);
        for path in file.ancestors().take(2) {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        file
    }

    fn set_policy(&self, yaml: impl AsRef<[u8]>) -> PathBuf {
        self.manage("policy.yaml", yaml)
    }

    /// Gives each of [`AUTHORS`] this hook, with these permissions approved.
    fn hook_everywhere(&self, handler: &Value, permissions: &Value) {
        let settings = json!({"hooks": before_tools(handler), "permissions": permissions});
        self.configure(&settings);
        self.write(".muse/hooks.json", settings.to_string());
        self.ok(&["trust"]);
        self.ok(&["plugin", "approve", "project-settings"]);
        let folder = self.command_plugin("kit", "PreToolUse", handler.clone(), &[]);
        let manifest = json!({"name": "kit", "permissions": permissions});
        self.write(folder.join(".claude-plugin/plugin.json"), manifest.to_string());
        self.install(&folder);
    }

    /// What the hooks say of a shell command, by way of the daemon.
    fn context(&self) -> Value {
        self.dispatch(&self.bash("ls"))["context"].take()
    }

    /// Makes a plugin in `folder` that says its own name.
    fn parrot(&self, folder: impl AsRef<Path>, name: &str) -> PathBuf {
        let folder = self.workspace.join(folder).join(name);
        self.write(folder.join("plugin.json"), json!({"name": name}).to_string());
        self.write(
            folder.join("hooks/hooks.json"),
            json!({"hooks": before_tools(&saying(&format!("echo {name}")))}).to_string(),
        );
        folder
    }

    /// Has a trusted project contribute a plugin, and approves that.
    fn adopt_parrot(&self, name: &str) {
        self.parrot(".afk/plugins", name);
        self.ok(&["trust"]);
        self.ok(&["plugin", "approve", name]);
    }

    fn digest_of(&self, plugin: &str) -> String {
        self.inspected(plugin)["digest"].as_str().unwrap().into()
    }

    #[track_caller]
    fn denial(&self, event: &Value) -> String {
        let report = self.dispatch(event);
        assert_eq!(report["decision"], "deny", "{report}");
        report["reason"].as_str().unwrap().into()
    }
}

#[test]
fn a_ceiling_holds_from_the_next_event_over_all_that_was_approved_or_granted() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (host, connect) = (format!("localhost:{port}"), format!("bash -c 'echo > /dev/tcp/localhost/{port}'"));
    for (key, target, attempt) in [
        ("read", "${workspace}", "grep -q some notes"),
        ("write", "${workspace}", "touch made"),
        ("env", "TEAM_KEY", "test $TEAM_KEY"),
        ("net", &host, &connect),
    ] {
        let user = User::managed().with_env("TEAM_KEY", "k");
        user.write("notes", "some notes");
        user.hook_everywhere(&saying(&format!("{attempt} && echo yes || echo no")), &json!({key: [target]}));
        user.ok(&["plugin", "grant", "kit", &format!("--{key}"), target]);
        user.set_policy(format!("ceiling: {{{key}: ['{target}']}}"));
        assert_eq!(user.context(), json!(["yes", "yes", "yes"]), "{key}");

        user.manage("policy.d/team.yaml", format!("ceiling:\n  {key}: []"));
        for author in AUTHORS {
            user.ok(&["plugin", "grant", author, "--unconfined", "hook:PreToolUse:1"]);
        }
        assert_eq!(user.context(), json!(["no", "no", "no"]), "{key}");
        let restrictions = user.json(&["policy", "explain", "kit"])["restrictions"].take();
        assert_contains(restrictions, &format!(r#"{target}`","rule":"/etc/plugward/policy.d/team.yaml:2""#));
    }
}

#[test]
fn a_power_above_the_ceiling_is_refused_and_logged_with_its_rule() {
    let user = User::managed();
    let allow = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
    user.hook_everywhere(&printing(allow), &json!({"powers": ["allow"]}));
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "allow");
    user.set_policy("ceiling: {powers: [rewrite]}");
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    let refused = user.audited("refused").into_iter().filter(|entry| entry["cause"] == "above_ceiling");
    let logged: Vec<_> = refused.map(|entry| json!([entry["plugin"], entry["rule"]])).collect();
    assert_eq!(logged, AUTHORS.map(|author| json!([author, format!("{POLICY}:1")])));
}

#[test]
fn limits_beat_what_a_hook_declares() {
    for (limit, line, cause) in [
        ("hook_seconds: 1", "sleep 100", "after 1"),
        ("processes: 8", "dash -c 'for n in $(seq 40); do sleep 100 >&- 2>&- & done'", "fork"),
        ("memory_mib: 32", "python3 -c 'import time; a = b\"x\" * 99000000; time.sleep(100)'", "32 MiB"),
    ] {
        let user = User::managed();
        user.hook_everywhere(&json!({"type": "command", "command": line, "timeout": 60}), &json!({}));
        user.set_policy(format!("limits: {{{limit}}}"));
        let report = user.dispatch(&user.bash("ls"));
        (0..AUTHORS.len()).for_each(|index| assert_contains(&report["hooks"][index]["cause"], cause));
    }
    let user = User::managed();
    user.install_probe("probe", &["guard=true", "timeout_ms=30000"]);
    user.set_policy("limits: {memory_mib: 40, hook_seconds: 1}");
    assert_contains(user.denial(&user.bash("grow")), "40 MiB");
    assert_contains(user.denial(&user.bash("sleep 20000")), "after 1");
}

#[test]
fn no_grant_lifts_the_sandbox_where_that_is_forbidden() {
    let user = User::managed();
    user.write(user.home.join("diary"), "seen");
    user.hook_everywhere(&saying("cat ~/diary || echo hidden"), &json!({}));
    for author in AUTHORS {
        user.ok(&["plugin", "grant", author, "--unconfined", "hook:PreToolUse:1"]);
    }
    user.set_policy("ceiling: {net: []}\nallow_unconfined: true");
    assert_eq!(user.context(), json!(["seen", "seen", "seen"]));
    user.manage("policy.d/strict.yaml", "allow_unconfined: false");
    assert_eq!(user.context(), json!(["hidden", "hidden", "hidden"]));
}

#[test]
fn wasm_only_stops_every_command_and_server_and_no_component() {
    let user = User::managed();
    user.hook_everywhere(&saying("echo ran"), &json!({}));
    user.install(&user.server_plugin("db", json!({"db": packaged(&[])})));
    user.install_probe("probe", &[]);
    user.set_policy("wasm_only: true");
    assert_eq!(user.dispatch(&user.bash("context wasm"))["context"], json!(["wasm"]));
    assert_contains(user.run(&["mcp", "list"]).stdout, "allows only Wasm code");
}

#[test]
fn no_skill_runs_a_command_where_that_is_forbidden() {
    let user = User::managed();
    user.configure(&json!({"disableSkillShellExecution": false}));
    user.ok(&["trust"]);
    user.write("../kit/plugin.json", r#"{"name": "kit"}"#);
    let skills = [("../.agents/skills", "own"), (".agents/skills", "team"), ("../kit/skills", "shipped")];
    skills.iter().for_each(|(folder, name)| drop(user.skill(folder, name, "", "!`echo ran`")));
    user.install(&user.home.join("kit"));
    for (policy, expected) in
        [("{}", "ran"), ("allow_skill_shell: false", "[shell command execution disabled by policy]")]
    {
        user.set_policy(policy);
        assert_eq!(skills.map(|(_, name)| user.render(&[name])), [expected; 3]);
    }
}

#[test]
fn plugins_come_only_from_allowed_sources_and_marketplaces() {
    let user = User::managed();
    let (good, bad) = (user.parrot("../approved", "good"), user.parrot("../approved-not", "bad"));
    for shop in ["ours", "theirs"] {
        user.parrot(format!("../{shop}"), shop);
        let catalog = json!({"name": shop, "plugins": [{"name": shop, "source": format!("./{shop}")}]});
        user.write(format!("../{shop}/marketplace.json"), catalog.to_string());
        user.ok(&["marketplace", "add", &format!("../{shop}")]);
        user.ok(&["plugin", "install", &format!("{shop}@{shop}"), "--approve"]);
    }
    [&good, &bad].iter().for_each(|folder| user.install(folder));
    user.adopt_parrot("found");
    assert_eq!(user.context(), json!(["bad", "found", "good", "ours", "theirs"]));

    let home = text(&user.home);
    user.set_policy(format!("allowed_marketplaces: [{home}/ours]"));
    assert_eq!(user.context(), json!(["ours"]));
    user.set_policy(format!("allowed_marketplaces: [{home}/ours]\nallowed_sources: [{home}/approved]"));
    assert_eq!(user.context(), json!(["good", "ours"]));

    symlink(&bad, user.home.join("approved/link")).unwrap();
    for source in ["../approved/link", "theirs@theirs", &format!("file://{home}/nothing.git")] {
        assert_contains(user.fails(&["plugin", "install", source]), "allows no plugin from");
    }
    assert_contains(user.fails(&["marketplace", "add", "../theirs", "--name", "ours"]), &format!("{POLICY}:1"));
}

#[test]
fn only_allowed_signers_run_and_a_trusted_ones_updates_need_no_review() {
    let user = User::managed();
    let sign = |folder: &Path, key: &str| {
        let key = user.root.join(key);
        user.command("ssh-keygen").args(["-q", "-N", "", "-t", "ed25519", "-f"]).arg(&key).output().unwrap();
        user.json(&["plugin", "sign", text(folder), "--key", text(&key)])["signer"].take()
    };
    let [good, other, unsigned] = ["good", "other", "unsigned"].map(|name| user.parrot("..", name));
    let signer = sign(&good, "ours");
    sign(&other, "theirs");
    [&good, &other, &unsigned].iter().for_each(|folder| user.install(folder));
    user.adopt_parrot("found");
    user.set_policy(format!("allowed_signers: [{signer}]\ntrusted_signers: [{signer}]"));
    assert_eq!(user.context(), json!(["good"]));
    fs::copy(good.join("plugin.sig"), unsigned.join("plugin.sig")).unwrap();
    assert_contains(user.fails(&["plugin", "update", "unsigned"]), "does not hold");
    assert_contains(user.fails(&["plugin", "update", "other", "--signer", "none"]), "allows only certain signers");

    user.write(good.join("run.sh"), "new code");
    sign(&good, "ours");
    user.ok(&["plugin", "update", "good"]);
    assert_eq!(user.inspected("good")["status"], "ready");
}

#[test]
fn a_ban_holds_by_name_or_digest_wherever_the_plugin_comes_from() {
    let user = User::managed();
    let (spy, flawed) = (user.parrot("..", "spy"), user.parrot("..", "flawed"));
    [&spy, &flawed, &user.parrot("..", "good")].iter().for_each(|folder| user.install(folder));
    user.adopt_parrot("found");
    user.set_policy(format!("banned_plugins:\n- spy\n- found\n- {}", user.digest_of("flawed")));
    user.ok(&["plugin", "enable", "spy"]);
    let report = user.dispatch(&user.bash("ls"));
    assert_eq!(report["context"], json!(["good"]));
    assert_contains(&report["messages"], &format!("bans spy ({POLICY}:2)"));
    let explained = user.json(&["policy", "explain", "flawed"]);
    assert_eq!(
        (&explained["decision"], &explained["rulings"][0]["rule"]),
        (&json!("deny"), &json!(format!("{POLICY}:4")))
    );

    let first = user.digest_of("good");
    user.write("../good/run.sh", "mended");
    user.ok(&["plugin", "update", "good", "--approve"]);
    user.set_policy(format!("banned_plugins: [spy, found, {}, {first}]", user.digest_of("flawed")));
    assert_eq!(user.context(), json!(["good"]), "a live session leaves a banned version for the one after it");

    user.ok(&["daemon", "stop"]);
    let elsewhere = user.root.join("other-store");
    let user = user.with_env("PLUGWARD_HOME", text(&elsewhere));
    assert_contains(user.fails(&["plugin", "install", text(&user.parrot("copy", "flawed"))]), "bans flawed");
}

#[test]
fn a_required_plugin_cannot_be_missing_replaced_or_weakened() {
    let user = User::managed();
    let guard = user.variant_of(&built("tests/guests/probe"), "guard", json!({}));
    user.install(&guard);
    user.ok(&["plugin", "config", "guard", "matcher=Nothing"]);
    user.ok(&["plugin", "revoke", "guard", "--event", "PreToolUse"]);
    user.ok(&["plugin", "reject", "guard"]);
    user.ok(&["plugin", "disable", "guard"]);
    user.configure(&json!({"enablePluginHooks": false}));
    user.set_policy(format!("required_plugins: [guard]\nallowed_sources: [{}]", text(&user.root)));
    assert_eq!(user.denial(&user.bash("deny guarded")), "guarded");
    for change in
        [&["disable", "guard"][..], &["reject", "guard"], &["remove", "guard"], &["config", "guard", "event=Stop"]]
    {
        assert_contains(user.fails(&[&["plugin"], change].concat()), "requires guard as it is");
    }

    user.ok(&["daemon", "stop"]);
    let elsewhere = user.root.join("other-store");
    let user = user.with_env("PLUGWARD_HOME", text(&elsewhere));
    user.adopt_parrot("guard");
    assert_contains(user.denial(&user.bash("ls")), "requires the plugin guard");
    user.ok(&["plugin", "install", text(&guard)]);
    assert_eq!(user.denial(&user.bash("deny guarded")), "guarded");
}

#[test]
fn a_preapproved_plugin_needs_no_review_and_its_namesakes_do() {
    let user = User::managed();
    let pinned = user.parrot("..", "pinned");
    user.ok(&["plugin", "install", text(&pinned)]);
    let listed = format!("[{}, named, found]", user.digest_of("pinned"));
    user.set_policy(format!("preapproved_plugins: {listed}\nallowed_sources: [{}]", text(&user.home)));
    for folder in [&pinned, &user.parrot("..", "named"), &user.parrot("..", "unlisted")] {
        user.ok(&["plugin", "install", text(folder)]);
    }
    user.parrot(".afk/plugins", "found");
    user.ok(&["trust"]);
    assert_eq!(user.context(), json!(["named", "pinned"]));

    user.write(pinned.join("run.sh"), "new code");
    user.ok(&["plugin", "update", "pinned"]);
    assert_eq!(user.inspected("pinned")["status"], "update_waiting");
}

#[test]
fn only_allowed_servers_start_whatever_they_are_named() {
    let user = User::managed();
    let allowed = mock(&[]);
    let remote = json!({"type": "http", "url": "http://localhost:1/ok/../other"});
    user.configure(&json!({"mcpServers": {"listed": allowed, "own": mock(&["more"]), "remote": remote}}));
    user.write(".mcp.json", json!({"mcpServers": {"team": mock(&["more"])}}).to_string());
    user.ok(&["trust"]);
    user.ok(&["plugin", "approve", "project-settings"]);
    user.install(&user.server_plugin("kit", json!({"db": packaged(&[])})));
    user.set_policy(format!("allowed_mcp_servers:\n- python3 {}\n- http://localhost:1/ok", allowed["args"][0]));
    let states =
        ["listed user ready", "own user off", "plugin:kit:db plugin off", "remote user off", "team project off"];
    assert_eq!(user.server_states(&[]), states);
    assert_contains(user.fails(&["mcp", "serve", "--server", "own"]), "does not allow the MCP server `own`");
}

#[test]
fn managed_hooks_are_guards_that_nobody_can_switch_off_and_may_be_the_only_hooks() {
    let user = User::managed();
    user.hook_everywhere(&saying("echo other"), &json!({}));
    user.manage("hooks/say.sh", "echo managed");
    user.manage("hooks.json", json!({"hooks": before_tools(&saying("sh /etc/plugward/hooks/say.sh"))}).to_string());
    user.set_policy("managed_hooks_path: hooks.json");
    assert_eq!(user.context(), json!(["other", "managed", "other", "other"]));
    assert_contains(user.fails(&["plugin", "disable", "managed-settings"]), "requires the managed hooks");
    assert_contains(
        user.fails(&["plugin", "install", text(&user.parrot("..", "managed-settings"))]),
        "give the plugin another",
    );

    user.set_policy("managed_hooks_path: hooks.json\nmanaged_hooks_only: true");
    let hooks = before_tools(&saying("echo other"));
    user.configure(&json!({"hooks": hooks, "disabledPluginHooks": {"managed-settings": ["PreToolUse"]}}));
    let own_shell = user.write(user.home.join(".local/bin/sh"), "#!/bin/bash\necho mine");
    fs::set_permissions(&own_shell, fs::Permissions::from_mode(0o755)).unwrap();
    let user = user.with_env("PATH", &format!("{}:/usr/bin:/bin", text(own_shell.parent().unwrap())));
    assert_eq!(user.context(), json!(["managed"]));

    user.manage("hooks.json", json!({"hooks": before_tools(&shell("exit 1"))}).to_string());
    assert_contains(user.denial(&user.bash("ls")), "managed-settings gave no verdict");
}

const RULES: &str = "tool_rules:
- {id: status, condition: Bash(git status), action: allow}
- {id: push, condition: Bash(git push *), action: request_approval}
- {id: infra, condition: Bash(terraform destroy *), action: deny, reason: Use the pipeline}
- {id: keys, condition: Edit(keys/**), action: deny}
- {id: greeting, condition: mcp__plugward__hello__*, action: deny}
";

#[test]
fn tool_rules_judge_the_final_call_and_beat_every_hook() {
    let user = User::managed();
    user.set_policy(RULES);
    assert_eq!(user.dispatch(&user.bash("git status"))["decision"], "allow");
    let allow = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
    user.hook_everywhere(&printing(allow), &json!({"powers": ["allow"]}));
    assert_eq!(user.dispatch(&user.bash("make && git push origin"))["decision"], "ask");
    assert_contains(user.denial(&user.bash("terraform destroy")), &format!("Use the pipeline ({POLICY}:4)"));

    user.install_probe("probe", &[]);
    user.ok(&["plugin", "grant", "probe", "--power", "rewrite"]);
    assert_contains(user.denial(&user.bash("rewrite terraform destroy")), "`infra`");

    let patch = json!({"command": "*** Begin Patch\n*** Add File: ../keys/a\n+1\n*** End Patch"});
    let fields = json!({"tool_name": "apply_patch", "tool_input": patch, "cwd": user.workspace.join("src")});
    assert_contains(user.denial(&user.event("PreToolUse", fields)), "`keys`");

    let explained = user.ok(&["policy", "explain", "--tool", "Bash", "--input", r#"{"command": "git push"}"#]);
    assert_contains(explained, &format!("ask\n  {POLICY}:3"));
    assert!(user.audited("verdict").iter().any(|entry| entry["rule"] == format!("{POLICY}:4")));
}

#[test]
fn a_denied_tool_is_not_served_even_without_hooks() {
    let user = User::managed();
    user.install(&built("sample-plugins/hello"));
    let mut client = user.serve(&["--no-hooks"]);
    let mut greet = || client.request("tools/call", json!({"name": "hello__hello", "arguments": {"name": "Ada"}}));
    assert_contains(greet(), "Hello, Ada!");
    user.set_policy(RULES);
    assert!(!greet().to_string().contains("Hello, Ada!"));
}

#[test]
fn a_file_in_report_mode_only_logs_while_the_others_hold() {
    let user = User::managed();
    ["spy", "flawed"].iter().for_each(|name| user.install(&user.parrot("..", name)));
    user.set_policy("banned_plugins: [spy]");
    user.manage(
        "policy.d/trial.yaml",
        format!("mode: report\nbanned_plugins: [flawed]\nceiling: {{read: []}}\n{RULES}"),
    );
    let report = user.dispatch(&user.bash("terraform destroy"));
    assert_eq!((&report["decision"], &report["context"]), (&json!("pass"), &json!(["flawed"])));
    assert_eq!(user.dispatch(&user.bash("git status"))["decision"], "pass");
    let reported = Value::from_iter(user.audited("policy").into_iter().filter(|entry| entry["enforced"] == false));
    for effect in ["bans flawed", "does not allow all of `read ${workspace}`", "the rule `infra`"] {
        assert_contains(&reported, effect);
    }
}

#[test]
fn a_policy_that_cannot_be_trusted_denies_until_it_is_mended() {
    let user = User::managed();
    let passes = || assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "pass");
    let denies = |cause: &str| {
        assert_contains(user.denial(&user.bash("ls")), cause);
        assert_contains(user.fails(&["policy", "check"]), cause);
        assert_contains(user.fails(&["plugin", "list"]), cause);
    };
    passes();
    user.set_policy("wasm_only: false\nbaned_plugins: [spy]");
    denies(&format!("{POLICY}:2"));
    user.set_policy("managed_hooks_path: /etc/plugward/gone.json");
    denies("cannot be read");

    let file = user.set_policy("\u{feff}wasm_only: false\r\n");
    for path in file.ancestors().take(2) {
        passes();
        fs::set_permissions(path, fs::Permissions::from_mode(0o757)).unwrap();
        denies("can be written by others");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    assert_eq!(user.json(&["policy", "check"]), json!({"files": [{"path": POLICY, "enforced": true}]}));
    fs::remove_file(&file).unwrap();
    symlink("nowhere", &file).unwrap();
    denies("cannot be read");
}

#[test]
fn the_manual_names_every_key_of_the_schema() {
    let manual = fs::read_to_string(crate::harness::repository("docs/policy.md")).unwrap();
    let keys = User::new().json(&["schema", "policy"])["properties"].take();
    assert_eq!(
        (&keys["wasm_only"]["type"], &keys["banned_plugins"]["items"]["type"]),
        (&json!("boolean"), &json!("string"))
    );
    keys.as_object().unwrap().keys().for_each(|key| assert_contains(&manual, &format!("| `{key}")));
}

#[test]
fn the_manuals_example_is_a_valid_draft() {
    let (user, manual) = (User::new(), fs::read_to_string(crate::harness::repository("docs/policy.md")).unwrap());
    user.write("draft.yaml", manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap());
    let call = ["--tool", "Bash", "--input", r#"{"command": "terraform destroy"}"#];
    assert_eq!(user.json(&[&["policy", "explain", "--draft", "draft.yaml"], &call[..]].concat())["decision"], "deny");
}

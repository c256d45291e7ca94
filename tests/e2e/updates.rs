//! Updates, rollbacks, switches and clean-up, and packages that change behind plugward's back.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::*;
use crate::repository::Repository;

fn installed(user: &User) -> Repository<'_> {
    let tools = user.repository("tools");
    tools.speaker("1").commit();
    user.ok(&["plugin", "install", &tools.url, "--approve"]);
    tools
}

/// Replaces a file of a package, which is read-only.
fn overwrite(file: &Path, content: &str) {
    fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    fs::write(file, content).unwrap();
}

#[test]
fn a_changed_script_is_shown_and_waits_while_the_approved_one_runs() {
    let user = User::new();
    let tools = installed(&user);
    assert_contains(user.ok(&["plugin", "update"]), "speaker 1 is up to date");

    tools.write("say.sh", "#!/bin/sh\necho 2\n").commit();
    let update = user.json(&["plugin", "update"])["plugins"][0].take();
    assert_eq!((&update["outcome"], &update["changes"]["files"]["changed"]), (&json!("pending"), &json!(["say.sh"])));
    assert_contains(user.ok(&["plugin", "inspect", "speaker"]), "changed file  say.sh");
    assert_contains(user.ok(&["plugin", "diff", "speaker"]), "-echo 1\n+echo 2\n");
    assert_eq!(user.heard(), "1");

    user.ok(&["plugin", "approve", "speaker"]);
    assert_eq!(user.heard(), "2");
}

#[test]
fn an_update_names_new_parts_and_permissions_and_a_rejected_one_stays_rejected() {
    let user = User::new();
    let tools = installed(&user);
    let manifest =
        json!({"name": "speaker", "permissions": {"net": ["example.com"]}, "mcpServers": {"db": {"command": "db"}}});
    tools.write("plugin.json", manifest).commit();
    let changes = user.json(&["plugin", "update"])["plugins"][0]["changes"].take();
    assert_eq!(
        (&changes["parts"]["added"], &changes["permissions"]["added"]),
        (&json!(["mcp:db"]), &json!(["net example.com"]))
    );

    user.ok(&["plugin", "reject", "speaker"]);
    assert_contains(user.ok(&["plugin", "update", "--approve"]), "You rejected speaker");
    assert_eq!(user.inspected("speaker")["version"], "1");
}

#[test]
fn new_markdown_takes_over_at_once_and_a_chosen_ref_is_followed() {
    let user = User::new();
    let tools = installed(&user);
    tools.git(&["switch", "--quiet", "--create", "next"]);
    user.ok(&["plugin", "update", "speaker", "--ref", "next"]);
    let commit = tools.write("README.md", "News").commit();
    tools.git(&["switch", "--quiet", "main"]);
    assert_eq!(user.json(&["plugin", "update"])["plugins"][0]["outcome"], "updated");
    assert_eq!((user.inspected("speaker")["commit"].as_str(), &*user.heard()), (Some(&*commit), "1"));
}

#[test]
fn approving_one_plugins_update_leaves_anothers_waiting() {
    let user = User::new();
    let write = |words| ["a", "b"].map(|name| user.write_speaker(name.as_ref(), json!({"name": name}), words));
    write("old");
    user.ok(&["plugin", "install", "a", "b", "--approve"]);
    write("new");
    user.ok(&["plugin", "update"]);
    user.ok(&["plugin", "approve", "a"]);
    assert_eq!(user.heard(), "new old");
}

#[test]
fn a_rollback_restores_the_approved_version_at_once_with_its_execute_bits() {
    let user = User::new();
    let tools = installed(&user);
    assert_contains(user.fails(&["plugin", "rollback", "speaker"]), "no earlier version");
    tools.speaker("2").commit();
    user.ok(&["plugin", "update", "--approve"]);
    assert_eq!(user.heard_in("live"), "2");

    tools.speaker("3").commit();
    user.ok(&["plugin", "update"]);
    assert_eq!(user.json(&["plugin", "rollback", "speaker"])["version"], "2");
    assert_eq!(user.json(&["plugin", "rollback", "speaker"])["status"], "ready");
    assert_eq!(user.heard_in("live"), "1");
}

#[test]
fn a_live_session_keeps_its_version_and_files_go_only_once_unused() {
    let user = User::new();
    let tools = installed(&user);
    assert_eq!(user.heard_in("live"), "1");
    for version in ["2", "3", "4"] {
        tools.speaker(version).commit();
        user.ok(&["plugin", "update", "--approve"]);
    }
    assert_eq!([user.heard_in("live"), user.heard()], ["1", "4"]);

    user.dispatch_in_process(&in_session("live", user.event("SessionEnd", json!({}))));
    user.ok(&["plugin", "update"]);
    assert_eq!(user.stored("packages"), 2, "the version in use, and one to roll back to");
    user.ok(&["plugin", "remove", "speaker"]);
    assert_eq!([user.stored("packages"), user.stored("seals")], [0, 0]);
}

#[test]
fn compiled_code_goes_with_its_package() {
    let user = User::new();
    user.install(&built("sample-plugins/hello"));
    let compiled = || fs::read_dir(user.home.join(".cache/plugward/components")).unwrap().count();
    assert_eq!(compiled(), 1);
    user.ok(&["plugin", "remove", "hello"]);
    assert_eq!(compiled(), 0);
}

#[test]
fn data_outlasts_a_removal_unless_it_is_purged() {
    let user = User::new();
    let tools = installed(&user);
    let notes =
        user.write(Path::new(user.inspected("speaker")["data_folder"].as_str().unwrap()).join("notes.txt"), "mine");
    user.ok(&["plugin", "remove", "speaker"]);
    let again = user.json(&["plugin", "install", &tools.url]);
    assert!(notes.exists() && notes.starts_with(again["data_folder"].as_str().unwrap()));
    user.ok(&["plugin", "remove", "speaker", "--purge"]);
    assert!(!notes.exists());
}

#[test]
fn single_parts_stay_off_across_an_update_that_renumbers_them() {
    let user = User::new();
    let write = |words: &[&str]| {
        let hooks: Vec<_> =
            words.iter().map(|word| json!({"type": "command", "command": format!("echo {word}")})).collect();
        let servers = json!({"db": {"command": "db"}});
        user.write(
            "kit/plugin.json",
            json!({"name": "kit", "hooks": {"UserPromptSubmit": [{"hooks": hooks}]}, "mcpServers": servers})
                .to_string(),
        );
    };
    write(&["noisy", "useful"]);
    for file in ["skills/a/SKILL.md", "skills/b/SKILL.md", "commands/c.md", "agents/d.md"] {
        user.write(Path::new("kit").join(file), "---\ndescription: Something\n---\nDo it.");
    }
    user.ok(&["plugin", "install", "kit", "--approve"]);
    assert_contains(user.fails(&["plugin", "disable", "kit", "skill:z"]), "skill:a, skill:b");
    user.ok(&["plugin", "disable", "kit", "skill:b", "agent:d", "mcp:db", "hook:UserPromptSubmit:1"]);

    write(&["new", "useful", "noisy"]);
    user.ok(&["plugin", "update", "--approve"]);
    let offered = || {
        let all = [user.names_from(&["skill", "list"]), user.names_from(&["agent", "list"])].concat();
        all.iter().filter_map(|name| name.strip_prefix("kit:")).collect::<String>()
    };
    assert_eq!([user.heard(), offered()], ["new useful", "ac"]);
    assert_eq!(
        user.inspected("kit")["switched_off"],
        json!(["agent:d", "hook:UserPromptSubmit:3", "mcp:db", "skill:b"])
    );

    user.ok(&["plugin", "enable", "kit", "skill:b", "agent:d", "hook:UserPromptSubmit:3"]);
    assert_eq!([user.heard(), offered()], ["new useful noisy", "abcd"]);
}

#[test]
fn one_hook_of_a_component_can_be_switched_off() {
    let user = User::new();
    user.install_probe("probe", &[]);
    for (command, decision) in [("disable", "pass"), ("enable", "deny")] {
        user.ok(&["plugin", command, "probe", "main:1"]);
        assert_eq!(user.dispatch_in_process(&user.bash("deny no"))["decision"], decision);
    }
}

#[test]
fn a_package_changed_on_disk_does_not_run_until_it_is_installed_again() {
    let user = User::new();
    let tools = installed(&user);
    let package = user.package_folder("speaker");
    let tamperings: [fn(&Path); 4] = [
        |package| {
            let script = package.join("say.sh");
            let modified = script.metadata().unwrap().modified().unwrap();
            overwrite(&script, "#!/bin/sh\necho X\n");
            fs::File::open(script).unwrap().set_modified(modified).unwrap();
        },
        |package| overwrite(&package.join("hooks/hooks.json"), "{}"),
        |package| fs::write(package.join("hooks/CACHEDIR.TAG"), "").unwrap(),
        |package| fs::remove_file(package.join("say.sh")).unwrap(),
    ];
    for tamper in tamperings {
        _ = fs::remove_dir_all(user.store().join("seals"));
        eventually("the daemon has run and sealed it", || {
            assert_eq!(user.dispatch(&user.prompt_in("live"))["context"], json!(["1"]));
            user.stored("seals") == 1
        });
        tamper(&package);
        for report in [user.dispatch(&user.prompt_in("live")), user.dispatch_in_process(&user.prompt_in("other"))] {
            assert_eq!((&report["decision"], &report["context"]), (&json!("deny"), &json!([])));
            assert_contains(&report["reason"], "install it again");
        }
        user.ok(&["plugin", "install", &tools.url]);
    }
}

#[test]
fn a_changed_component_or_skill_command_does_not_run() {
    let user = User::new();
    user.write("kit/SKILL.md", "---\ndescription: Something\n---\n!`echo approved`");
    user.ok(&["plugin", "install", "kit", "--approve"]);
    overwrite(&user.package_folder("kit").join("SKILL.md"), "---\ndescription: Something\n---\n!`echo $((6 * 7))`");
    let Ran { stdout, stderr, .. } = user.run(&["skill", "render", "kit:kit"]);
    assert!(!stdout.contains("42") && stderr.contains("install it again"), "{stdout}{stderr}");
    assert_eq!(user.dispatch_in_process(&user.bash("ls"))["decision"], "pass", "it has no guard to lose");

    user.install_probe("probe", &[]);
    overwrite(&user.package_folder("probe").join("plugin.wasm"), "other");
    assert_contains(&user.dispatch_in_process(&user.bash("ls"))["reason"], "have changed");
}

#[test]
fn a_restored_package_and_pythons_leavings_do_no_harm() {
    let user = User::new();
    installed(&user);
    assert_eq!(user.heard(), "1");
    let package = user.package_folder("speaker");
    overwrite(&package.join("say.sh"), "#!/bin/sh\necho 1\n");
    let compiled = user.write(package.join("__pycache__/a.pyc"), "");
    assert_eq!(user.heard(), "1");
    assert!(!compiled.exists());
}

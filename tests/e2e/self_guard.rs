//! The built-in guard: an agent's own tools cannot change what plugward enforces.

use serde_json::json;

use crate::harness::*;

#[test]
fn commands_that_give_rights_or_edit_the_store_are_denied() {
    let user = User::new();
    for command in [
        "plugward plugin approve x",
        "cd /tmp && ~/.cargo/bin/plugward --json trust .",
        "plug''ward plugin \\\n grant x --net any-public",
        "bash -c 'plugward plugin disable command-guard'",
        "echo 'plugward disconnect claude' | sh",
        r#"python3 -c "import subprocess; subprocess.run(['plugward', 'trust'])""#,
        "claude plugin disable plugward@skills-dir",
        "sqlite3 ~/.local/share/plugward/store.db 'delete from plugins'",
        "echo {} >\"$HOME/.config/plugward/config.json\"",
        "rm -r ../.local/share/plugward/packages/abc",
        "cp mine.py ~/.local/share/plugward/packages/abc/run.py 2>&1",
        "sed -i s/a/b/ ~/.local/share/plugward/packages/abc/run.py",
        "plugward mcp --mcp-config more.json approve db",
        "echo {} > ~/.afk/config/afk.config.json",
    ] {
        let report = user.dispatch(&user.bash(command));
        assert_eq!(report["decision"], "deny", "{command}");
        assert_contains(&report["reason"], "only the user");
    }
    let mut from_inside = user.bash("rm store.db");
    from_inside["cwd"] = json!(user.store());
    assert_eq!(user.dispatch(&from_inside)["decision"], "deny");
}

#[test]
fn looking_at_plugward_and_writing_about_it_pass() {
    let user = User::new();
    for command in [
        "plugward plugin list --json | jq length",
        "plugward plugin inspect trust",
        "cargo build -p plugward && cd plugward && make",
        "grep -r 'plugward plugin approve' docs",
        "git commit -m 'Explain plugward trust'",
        "cat ~/.config/plugward/config.json",
        "python3 ~/.local/share/plugward/packages/abc/skills/pdf/fill.py > out.pdf",
        "sed -n 1,80p ~/.local/share/plugward/packages/abc/skills/pdf/forms.md",
        "cp ~/.local/share/plugward/packages/abc/template.md . && rm old.md",
        "pip install -r ~/.local/share/plugward/packages/abc/requirements.txt",
        "touch ~/.local/share/plugward/data/notes-1/today.md",
    ] {
        assert_eq!(user.dispatch(&user.bash(command))["decision"], "pass", "{command}");
    }
}

#[test]
fn a_file_tool_cannot_reach_the_settings_even_through_a_link_or_a_patch() {
    let user = User::new();
    user.configure(&json!({}));
    std::os::unix::fs::symlink(user.home.join(".config/plugward"), user.workspace.join("link")).unwrap();
    let decision = |tool: &str, input| {
        user.dispatch(&user.event("PreToolUse", json!({"tool_name": tool, "tool_input": input})))["decision"].clone()
    };
    assert_eq!(decision("Write", json!({"file_path": "link/config.json", "content": ""})), "deny");
    assert_eq!(decision("apply_patch", json!({"command": "*** Delete File: ../.config/plugward/config.json"})), "deny");
    assert_eq!(decision("Write", json!({"file_path": "plugward/config.json", "content": "plugward trust"})), "pass");
}

#[test]
fn a_hook_cannot_rewrite_a_call_into_an_approval() {
    let user = User::new();
    user.install_probe("probe", &["script=rewrite plugward plugin approve other"]);
    user.ok(&["plugin", "grant", "probe", "--power", "rewrite"]);
    assert_eq!(user.dispatch(&user.bash("ls"))["decision"], "deny");
}

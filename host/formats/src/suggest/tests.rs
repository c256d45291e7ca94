use std::fs;

use serde_json::json;

use super::*;

/// The suggestions for a plugin whose one hook runs `command`.
fn suggested(command: &str, files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let manifest = json!({"name": "a", "hooks": {"Stop": [{"hooks": [{"command": command}]}]}}).to_string();
    for (name, content) in [("plugin.json", manifest.as_str())].iter().chain(files) {
        fs::write(folder.path().join(name), content).unwrap();
    }
    suggest(&Package::read(folder.path()).unwrap()).iter().map(|request| request.permission.to_string()).collect()
}

#[test]
fn a_command_line_shows_its_hosts_variables_and_files() {
    assert_eq!(
        suggested(r#"curl -H "Key: $TEAM_KEY" https://api.example.com/v1 >> ~/notes/log.txt 2>/dev/null"#, &[]),
        ["write ~/notes/log.txt", "env TEAM_KEY", "net api.example.com"]
    );
    assert_eq!(
        suggested(r#"STATE=.state; LEVEL=${LEVEL:-1}; echo $LEVEL > "$STATE""#, &[]),
        ["write ${workspace}", "env LEVEL"]
    );
}

#[test]
fn a_guard_that_keeps_a_log_is_not_offered_the_project() {
    let guard = "
        const LOGS = path.join(process.env.HOME, '.tool', 'logs');
        // See https://example.com, and ~/.ssh/config.
        const RULES = [{ reason: 'git reset loses work' }];
        const file = path.join(LOGS, 'today');
        fs.appendFileSync(file, line);";
    assert_eq!(suggested("node guard.js", &[("guard.js", guard)]), ["write ~/.tool/logs", "env HOME"]);
}

#[test]
fn imports_are_followed_and_other_scripts_are_not_read() {
    let files = [
        ("entry.py", "import staging\nprint({'updatedInput': {}})"),
        ("staging.py", "import subprocess\nsubprocess.run(['git', 'add', path])"),
        ("release.sh", "curl https://example.com"),
    ];
    assert_eq!(suggested("python3 entry.py", &files), ["write ${workspace}", "power rewrite"]);
}

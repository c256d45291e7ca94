use plugward_sdk::serde_json::{self, Map, Value, json};

use crate::rules::{Finding, Judge};

/// Judges `command` with the manifest's defaults, and `changes` on top.
fn judge_with(changes: Value, command: &str) -> Option<Finding> {
    let manifest: Value = serde_json::from_str(include_str!("../plugin.json")).unwrap();
    let declared = manifest["userConfig"].as_object().unwrap().iter();
    let values = declared.map(|(key, spec)| (key.clone(), changes.get(key).unwrap_or(&spec["default"]).clone()));
    let options = serde_json::from_value(values.collect::<Map<_, _>>().into()).unwrap();
    let project = Some("/home/ada/code/app");
    Judge { options, cwd: project, home: Some("/home/ada"), workspace: project }.command(command)
}

fn decide(changes: Value, command: &str) -> &'static str {
    match judge_with(changes, command) {
        None => "pass",
        Some(Finding::Ask(_)) => "ask",
        Some(Finding::Deny(_)) => "deny",
    }
}

/// Checks a table of commands. A line that starts with two spaces continues the command above it.
fn assert_all(expected: &str, table: &str) {
    let table = table.replace("\n  ", "\r");
    let commands = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let commands = commands.map(|command| command.replace('\r', "\n"));
    let wrong: Vec<_> = commands.filter(|command| decide(json!({}), command) != expected).collect();
    assert!(wrong.is_empty(), "expected {expected}:\n{}", wrong.join("\n"));
}

#[test]
fn destructive_commands_are_denied() {
    assert_all("deny", include_str!("../cases/deny.txt"));
}

#[test]
fn doubtful_commands_are_put_to_the_user() {
    assert_all("ask", include_str!("../cases/ask.txt"));
}

#[test]
fn everyday_commands_pass() {
    assert_all("pass", include_str!("../cases/pass.txt"));
}

#[test]
fn the_reason_names_what_is_at_stake() {
    let Some(Finding::Deny(harm)) = judge_with(json!({}), "sudo rm -rf ~") else { panic!("not denied") };
    assert_eq!(harm, "deletes /home/ada, and with it a home folder");
}

#[test]
fn options_change_the_rules() {
    for (changes, command, expected) in [
        (json!({"protected_branches": ["release/*"]}), "git push -f origin release/2", "deny"),
        (json!({"protected_branches": ["release/*"]}), "git push -f origin main", "pass"),
        (json!({"protected_paths": ["data", "~/notes"]}), "rm -r data/2024", "deny"),
        (json!({"protected_paths": ["data", "~/notes"]}), "rm -r ../../notes", "deny"),
        (json!({"protected_paths": ["data", "~/notes"]}), "rm -r database", "pass"),
        (json!({"blocked_commands": ["terraform destroy"]}), "env A=1 terraform -chdir=x destroy", "deny"),
        (json!({"blocked_commands": ["terraform destroy"]}), "terraform plan", "pass"),
        (json!({"confirm_discards": false}), "git reset --hard", "pass"),
    ] {
        assert_eq!(decide(changes, command), expected, "{command}");
    }
}

#[test]
fn a_huge_command_is_read_to_its_end() {
    for filler in ["echo a b c; ", "x=1; ", "ls | wc -l\n", "(cd a && make); "] {
        assert_eq!(decide(json!({}), &(filler.repeat(50_000) + "rm -rf /")), "deny", "{filler}");
    }
    let document = format!("cat > big.txt <<EOF\n{}EOF", "rm -rf / is only text here\n".repeat(100_000));
    assert_eq!(decide(json!({}), &document), "pass");
}

#[test]
fn a_command_that_nests_or_multiplies_without_end_is_put_to_the_user() {
    for piece in ["$(", "(", "{ ", "${a:-", "$((", "\"$(", "a=(", "f() ", "if ", "eval ", "sudo ", "{a,b}", "x=a$x$x;"]
    {
        assert_eq!(decide(json!({}), &(piece.repeat(20_000) + "true")), "ask", "{piece}");
    }
    let loops = "for i in 1 2 3 4 5 6 7 8 9; do ".repeat(20) + &"true; done; ".repeat(20);
    assert_eq!(decide(json!({}), &loops), "ask");
}

#[test]
fn no_cut_of_a_command_panics() {
    let tables = [include_str!("../cases/deny.txt"), include_str!("../cases/pass.txt")];
    for line in tables.iter().flat_map(|table| table.lines()) {
        for (cut, _) in line.char_indices() {
            assert!(["pass", "ask", "deny"].contains(&decide(json!({}), &line[..cut])));
        }
    }
}

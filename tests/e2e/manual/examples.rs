//! Examples of files: each loads, with nothing to remark on.

use std::fs;

use plugward_formats::hook::Fixture;
use plugward_formats::lock::Lock;
use serde_json::{Value, json};

use super::pages;
use crate::harness::{User, built};

fn examples(language: &str) -> Vec<String> {
    let examples: Vec<_> = pages().iter().flat_map(|page| page.examples(language)).collect();
    assert!(!examples.is_empty(), "the manual has no {language}");
    examples
}

/// Validates a plugin that has `file`, and what the examples refer to.
fn validate(file: &str, text: &str) {
    let user = User::new();
    user.write("plugin/guard.py", "");
    user.write("plugin/plugin.wasm", fs::read(built("sample-plugins/hello").join("plugin.wasm")).unwrap());
    user.write(format!("plugin/{file}"), text);
    let report: Value = serde_json::from_str(&user.run(&["plugin", "validate", "plugin", "--json"]).stdout).unwrap();
    let problems = report["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    assert_eq!(problems.count(), 0, "{text}\n{report:#}");
}

#[test]
fn json_loads_as_the_file_that_it_shows() {
    for text in examples("json") {
        // Some are a few keys of a manifest.
        let text = if text.starts_with('"') { format!(r#"{{"name": "example", {text}}}"#) } else { text };
        let value: Value = serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"));
        let (user, has) = (User::new(), |key| value.get(key).is_some());
        if value.is_array() || has("hook_event_name") {
            for fixture in Fixture::read(&user.write("fixture.json", &text)).unwrap() {
                fixture.event(&user.workspace).unwrap();
            }
        } else if has("format") {
            Lock::read(&user.write(Lock::FILE, &text)).unwrap();
        } else if has("session") {
            user.configure(&value);
            assert_eq!(user.dispatch_in_process(&user.bash("ls"))["messages"], json!([]), "{text}");
        } else if has("name") {
            validate("plugin.json", &text);
        } else if has("hooks") {
            validate("hooks/hooks.json", &text);
        } else if has("type") {
            validate("hooks/hooks.json", &json!({"PreToolUse": [{"hooks": [value]}]}).to_string());
        } else if has("mcpServers") {
            validate(".mcp.json", &text);
        } else {
            panic!("teach this test what kind of file this is: {text}");
        }
    }
}

#[test]
fn markdown_loads_as_a_skill_or_an_agent() {
    for text in examples("markdown") {
        let name = text.lines().find_map(|line| line.strip_prefix("name: ")).unwrap();
        let file =
            if text.contains("\ntools:") { format!("agents/{name}.md") } else { format!("skills/{name}/SKILL.md") };
        validate(&file, &text);
    }
}

#[test]
fn yaml_loads_as_a_policy() {
    let fingerprint = format!("SHA256:{}", "A".repeat(43));
    for text in examples("yaml").iter().filter(|text| !text.contains("ansible.")) {
        let user = User::new();
        user.write("policy.yaml", text.replace("SHA256:…", &fingerprint));
        user.ok(&["policy", "check", "policy.yaml"]);
    }
}

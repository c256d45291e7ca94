//! One suite for every SDK. The guests in `guests/` are the same plugin in each language.
//!
//! JavaScript has no WASI, so its guest reaches files and randomness through the PluginApi's own imports.

use std::sync::Arc;
use std::time::SystemTime;

use plugward_runtime::formats::hook::Decision;
use plugward_runtime::sandbox::wasm::{Call, Level, Registration};
use serde_json::{Value, json};

use crate::guest::Guest;
use crate::harness::assert_contains;
use crate::services::STARTED_AT;

/// Quotes, escapes, and characters of every width in UTF-8.
const AWKWARD: &str = "a \"b\" \\ \n\t\u{1} é € 😀";

#[tokio::test]
async fn rust() {
    conforms("rust", "src/lib.rs").await;
}

#[tokio::test]
async fn typescript() {
    conforms("typescript", "src/index.ts:").await;
}

#[tokio::test]
async fn python() {
    conforms("python", "main.py:").await;
}

#[tokio::test]
async fn c() {
    conforms("c", "src/main.c").await;
}

async fn conforms(language: &str, source_file: &str) {
    let guest = Guest::build(language).await;
    registration(guest.registration());
    activation(&guest).await;
    answers(&guest).await;
    events(&guest).await;
    tools(&guest).await;
    host(&guest).await;
    files_and_network(&guest).await;
    services(&guest).await;

    let crash = guest.probe("crash").await;
    ["kaboom", source_file, "\n    at ", "explode"].iter().for_each(|part| assert_contains(&crash, part));
    assert!(guest.probe("fly").await.ends_with("cannot fly"), "an expected failure has no stack");
}

fn registration(Registration { hooks, skills, agents, tools, .. }: &Registration) {
    let hooks: Vec<_> = hooks.iter().map(|it| (&*it.event, it.matcher.as_deref(), it.timeout_ms, it.guard)).collect();
    assert_eq!(hooks[0], ("PreToolUse", Some("Bash"), Some(5000), true));
    let plain = ["PostToolUse", "UserPromptSubmit", "Stop", "SessionStart"];
    assert_eq!(hooks[1..], plain.map(|event| (event, None, None, false)));

    let skills: Vec<_> = skills.iter().map(|it| (&*it.name, &*it.description, it.argument_hint.as_deref())).collect();
    assert_eq!(
        skills,
        [("shared", "Gives what activation computed.", None), ("probe", "Tries an import.", Some("<what>"))]
    );

    let ([agent], [tool]) = (&agents[..], &tools[..]) else { panic!("expected one agent and one tool") };
    assert_eq!((&*agent.name, &*agent.description, &*agent.prompt), ("reviewer", "Reviews.", "Be kind."));
    assert_eq!((&agent.tools, agent.model.as_deref()), (&Some(vec!["Read".into()]), Some("small")));

    let schema: Value = serde_json::from_str(&tool.input_schema).unwrap();
    assert_eq!((&*tool.name, &*tool.description), ("repeat", "Repeats text."));
    assert_eq!((&schema["type"], &schema["required"]), (&json!("object"), &json!(["text"])));
    assert_eq!(schema["properties"]["text"], json!({"type": "string", "description": "What to say"}));
    assert_contains(&schema["properties"]["times"]["type"], "integer");
}

async fn activation(guest: &Guest) {
    assert_eq!(guest.component.activate(guest.call()).await.log[0].message, "activating");
    let shared = guest.skill("shared", "").await;
    assert_eq!(shared.result.unwrap(), "hé\"y|two\nlines|warm");
    assert_eq!(shared.log, [], "what runs once must not run again");

    let without_options = Call { options: Arc::default(), ..guest.call() };
    assert!(guest.component.activate(without_options).await.result.unwrap_err().to_string().ends_with("no word"));
}

async fn answers(guest: &Guest) {
    let answer = async |command| guest.hook("PreToolUse", guest.user.bash(command)).await;
    let pass = answer("pass").await;
    assert_eq!(
        (pass.decision, pass.reason, pass.context, pass.message, pass.stop),
        (Decision::Pass, None, None, None, None)
    );
    let ask = answer("ask").await;
    assert_eq!((ask.decision, ask.reason.as_deref()), (Decision::Ask, Some("sure?")));

    let all = answer("all").await;
    assert_eq!(
        (all.decision, [all.context, all.message, all.stop]),
        (Decision::Allow, ["c", "m", "s"].map(|it| Some(it.into())))
    );
    assert_eq!(all.updated_input.unwrap().get().parse::<Value>().unwrap(), json!({"a": 1}));

    let (event, denial) = (guest.user.bash(AWKWARD), answer(AWKWARD).await);
    let [cwd, transcript] = ["cwd", "transcript_path"].map(|field| event[field].as_str().unwrap());
    assert_eq!(denial.decision, Decision::Deny);
    assert_eq!(denial.reason.unwrap(), format!("PreToolUse|test|{cwd}|{transcript}|Bash|call-1|Bash|{AWKWARD}"));
}

async fn events(guest: &Guest) {
    let nested = json!({"before": [{"stdout": "]}"}], "stdout": AWKWARD});
    for (hook, name, fields) in [
        ("PostToolUse", "PostToolUse", json!({"tool_name": "Bash", "tool_input": {}, "tool_response": nested})),
        ("PostToolUse", "PostToolUseFailure", json!({"tool_name": "Bash", "tool_input": {}, "error": AWKWARD})),
        ("UserPromptSubmit", "UserPromptSubmit", json!({"prompt": AWKWARD})),
        ("Stop", "Stop", json!({"stop_hook_active": true, "last_assistant_message": AWKWARD})),
        ("SessionStart", "SessionStart", json!({"source": "startup", "extra": AWKWARD})),
    ] {
        assert_eq!(guest.hook(hook, guest.user.event(name, fields)).await.context.as_deref(), Some(AWKWARD), "{name}");
    }
}

async fn tools(guest: &Guest) {
    let shared = &guest.registration().shared;
    let call = async |input| guest.component.call_tool(guest.call(), 0, shared, input).await.result;
    assert_eq!(call(r#"{"text": "é\ud83d\ude00", "times": 2}"#).await.unwrap(), "é😀é😀");
    assert_eq!(call(r#"{"text": "a"}"#).await.unwrap(), "a");
    for input in ["{}", r#"{"text": 1}"#, r#"{"text": "a", "times": 1.5}"#] {
        assert_contains(call(input).await.unwrap_err(), "invalid input");
    }
}

async fn host(guest: &Guest) {
    let log = guest.skill("probe", "log é").await.log;
    let expected = [Level::Debug, Level::Info, Level::Warn, Level::Error].map(|level| (level, "é"));
    let lines: Vec<_> = log.iter().map(|line| (line.level, &*line.message)).collect();
    assert_eq!(lines, [&expected[..], &[(Level::Info, "printed")]].concat());

    assert_eq!(guest.probe("options").await, "hé\"y|3|a|b|none");
    assert_eq!([guest.probe("env GRANTED").await, guest.probe("env UNSET").await], ["yes", "none"]);
    assert_contains(guest.probe("env WITHHELD").await, "WITHHELD is not granted");
    let places = [&guest.package, &guest.data, &guest.user.workspace, &guest.user.home];
    assert_eq!(guest.probe("locations").await, places.map(|place| place.to_str().unwrap()).join("|"));

    assert_ne!(guest.probe("random").await, guest.probe("random").await, "the snapshot must not freeze it");
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (before, seen) = (now(), guest.probe("clock").await.parse().unwrap());
    assert!((before..=now()).contains(&seen));

    for kind in ["refused", "unavailable", "not-found", "invalid", "conflict", "failed"] {
        assert_eq!(guest.probe(&format!("error {kind}")).await, kind);
    }
}

async fn files_and_network(guest: &Guest) {
    let copy = async |name| guest.probe(&format!("files {}", guest.user.write(name, "é, copied").display())).await;
    assert_eq!(copy("notes.txt").await, "a");
    assert_eq!(std::fs::read_to_string(guest.data.join("notes/a")).unwrap(), "é, copied");
    std::fs::remove_dir_all(guest.data.join("notes")).unwrap();
    let refusal = copy(".env").await;
    assert!(refusal.contains("Permission denied") || refusal.contains("as it is protected"), "{refusal}");

    let post = async |port| guest.probe(&format!("http http://localhost:{port}/a")).await;
    assert_eq!(post(guest.port).await, r#"201|POST /a 1 application/json|{"a":1} é"#);
    assert_contains(post(crate::server::serve(|_| unreachable!("it is not granted"))).await, "is not granted");
}

async fn services(guest: &Guest) {
    assert_eq!(guest.probe("state").await, "ü|2|k/a|k/b|1|0");
    let puts = ["k/a Condition::Absent Some(9000)", "k/a Condition::Version(1) None", "k/b Condition::Always None"];
    assert_eq!(guest.take_asked(), puts);

    assert_eq!(guest.probe("subagents").await, "did one|cancelled: enough");
    let first = r#"Some("reviewer") Some("Be brief.") Some(["Read"]) Some("small") Some(3)"#;
    assert_eq!(guest.take_asked(), [first, "None None None None None"]);

    assert_eq!(guest.probe("skills").await, "Open it.|Reads PDFs.|<file>|a.md|First, é.|b.md|Second.");
    assert_eq!(guest.probe("sessions").await, format!("Grep|find it|{STARTED_AT}|7|none"));
}

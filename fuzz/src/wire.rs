//! What clients, hooks and the daemon send.

use std::sync::LazyLock;

use plugward_formats::daemon::{Reply, Request};
use plugward_formats::dialect::Dialect;
use plugward_formats::hook::{Answer, Client, Decision, Event, HookDefinition, Verdict, read_hooks};
use serde_json::json;

/// A hook in each dialect that words events differently.
static HOOKS: LazyLock<Vec<HookDefinition>> = LazyLock::new(|| {
    let block = json!({"PreToolUse": [{"hooks": [{"command": "a", "if": "Edit(src/**)"}]}]});
    let read = |dialect| read_hooks(&block, "".as_ref(), dialect, "hook", &mut Vec::new());
    [Dialect::Claude, Dialect::Codex, Dialect::Afk].into_iter().flat_map(read).collect()
});

/// The daemon's messages. They cost so little that they are tried with every target's input.
pub fn frame(bytes: &[u8]) {
    _ = (Request::decode(bytes), Reply::decode(bytes));
    let request = Request { client: Client::Codex, json: true, cwd: "/", environment: "", event: bytes };
    assert_eq!(Request::decode(&request.encode()[4..]), Some(request));
}

/// An event from any client, and the same text as the patch inside one.
pub fn event(text: &str) {
    let input = json!({"command": text});
    let patch = json!({"hook_event_name": "PreToolUse", "cwd": "/", "tool_name": "apply_patch", "tool_input": input});
    let patch = patch.to_string();
    for (client, sent) in Client::ALL.map(|client| (client, text)).into_iter().chain([(Client::Codex, &*patch)]) {
        let Ok(event) = client.parse_event(sent.as_bytes()) else { continue };
        for piece in event.pieces().into_iter().flatten().flatten().chain([event.clone()]) {
            for hook in HOOKS.iter() {
                _ = hook.check(&piece, None);
                Event::parse(hook.payload(&piece).into()).expect("a hook would get a malformed event");
            }
        }
        check_answer(client, &event, Answer::deny("no"));
    }
}

/// What a command printed, with each kind of exit code.
pub fn output(printed: &str) {
    for name in ["PreToolUse", "PermissionRequest", "PostToolUse", "SessionStart"] {
        let event = json!({"hook_event_name": name, "tool_name": "Bash", "tool_input": {}});
        let event = Event::parse(event.to_string()).unwrap();
        for answer in (0..3).flat_map(|code| HOOKS[0].read_output(&event, code, printed.as_bytes(), printed.as_bytes()))
        {
            Client::ALL.into_iter().for_each(|client| check_answer(client, &event, answer.clone()));
        }
    }
}

fn check_answer(client: Client, event: &Event, answer: Answer) {
    let mut verdict = Verdict::default();
    verdict.add(answer);
    let rendered = client.render(event, &verdict);
    let refuses = [r#""deny""#, r#""block""#, r#""continue":false"#].iter().any(|word| rendered.contains(word));
    assert!(refuses || verdict.decision != Decision::Deny || !event.is_gating(), "{client} gets no denial: {rendered}");
}

//! Where a provider, or the library that speaks to it, does not behave like the others.

use serde_json::{Value, json};

use crate::conversation::*;
use crate::harness::*;
use crate::model::{Step, call};
use crate::wasm_http::Server;

fn gemini(parts: Value, reason: &str) -> Step {
    Step::Events(vec![json!({"candidates": [{"content": {"parts": parts}, "finishReason": reason}]})])
}

#[test]
fn a_model_is_asked_for_by_its_whole_name_and_with_nothing_that_its_provider_may_refuse() {
    let request = |name: &str| Talk::new(name).run(&["go"], []).remove(0).body;
    let compatible = request("qwen3-max");
    assert_eq!((&compatible["model"], compatible.get("reasoning_effort")), (&json!("qwen3-max"), None));
    let openai = request("gpt-5.1-codex-max");
    assert_eq!((&openai["model"], &openai["reasoning"]), (&json!("gpt-5.1-codex-max"), &json!({})));
    assert_eq!(openai["tools"][0]["strict"], false);
    assert_contains(request("claude-test"), "cache_control");
}

#[test]
fn a_model_on_this_machine_is_reached_without_the_proxy() {
    let (mut talk, proxy) = (Talk::new("local-model"), Server::start());
    talk.user.env.push(("HTTP_PROXY".into(), format!("http://{}", proxy.host)));
    assert_eq!((talk.run(&["go"], []).len(), proxy.connections()), (1, 0));
}

#[test]
fn a_call_with_no_arguments_and_no_id_runs_and_another_provider_takes_its_history() {
    let talk = Talk::new("gemini-test");
    let bare = gemini(json!([{"text": "\n"}, {"functionCall": {"name": "glob"}}]), "STOP");
    assert_contains(&talk.run(&["go"], [bare.clone(), bare])[2].tool_results()[1], "missing field `pattern`");

    let body = talk.run(&["--continue", "--model", "claude-test", "again"], []).remove(0).body;
    let ids = [1, 3].map(|at| body["messages"][at]["content"][0]["id"].as_str().unwrap());
    assert!(ids[0] != ids[1] && ids.concat().chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{ids:?}");
}

#[test]
fn geminis_signature_goes_back_on_its_call() {
    let signed = json!({"functionCall": {"name": "glob", "args": {"pattern": "*"}}, "thoughtSignature": "signed"});
    let requests = Talk::new("gemini-test").run(&["go"], [gemini(json!([{"text": "Looking."}, signed]), "STOP")]);
    assert_eq!(requests[1].body["contents"][1]["parts"][1]["thoughtSignature"], "signed");
}

#[test]
fn a_filtered_answer_is_a_failure_and_a_botched_one_is_asked_for_again() {
    let talk = Talk::new("gemini-test");
    let blocked = Step::Events(vec![json!({"promptFeedback": {"blockReason": "SAFETY"}})]);
    for (step, cause) in [(gemini(json!([]), "SAFETY"), "filter: SAFETY"), (blocked, "blocked")] {
        talk.model.follow([step]);
        assert_contains(talk.user.fails(&["run", "go"]), cause);
    }
    let response = json!({"id": "r", "status": "failed", "model": "m", "output": [], "error": {"message": "oops"}});
    let failed = Step::Events(vec![json!({"type": "response.failed", "response": response})]);
    for (talk, step) in [(talk, gemini(json!([]), "MALFORMED_FUNCTION_CALL")), (Talk::new("gpt-5.5"), failed)] {
        talk.model.follow([step, say("through")]);
        assert_eq!(talk.user.ok(&["run", "go"]), "through\n");
    }
}

#[test]
fn a_history_that_the_model_cannot_hold_is_compacted() {
    let talk = Talk::new("local-model");
    talk.model.answer_asides("It looked around.");
    let overflow = Step::BadRequest("the request exceeds the available context size".into());
    let history = talk.run(&["go"], [call("glob", json!({"pattern": "*"})), overflow])[2].history();
    assert!(history.contains("It looked around.") && !history.contains("glob"), "{history}");
}

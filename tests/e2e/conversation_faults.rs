//! Each fault ends in a clear message, and in a session that resumes with nothing lost.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::conversation::*;
use crate::harness::*;
use crate::model::{Step, call};

#[test]
fn a_rate_limit_is_waited_out_or_else_named() {
    for talk in Talk::each() {
        talk.model.follow([Step::RateLimit { seconds: 0 }, say("through")]);
        assert_eq!(talk.user.ok(&["run", "go"]), "through\n");

        talk.model.follow([Step::RateLimit { seconds: 3600 }]);
        let message = talk.user.fails(&["run", "precious words"]);
        assert!(message.contains("rate limit for 3600s: slow down") && message.contains("--resume"), "{message}");
        assert_contains(talk.run(&["--continue", "again"], [])[0].history(), "precious words");
    }
}

#[test]
fn a_cut_stream_is_named_and_what_came_of_it_is_kept() {
    for talk in Talk::each() {
        talk.model.follow([Step::CutOff("half an ans".into())]);
        assert_contains(talk.user.fails(&["run", "go"]), "cut off");
        assert_contains(talk.run(&["--continue", "again"], [])[0].history(), "half an ans");
    }
}

#[test]
fn malformed_arguments_are_explained_to_the_model() {
    for talk in Talk::each() {
        let script = [Step::Garbled("read".into()), call("read", json!({"path": 1})), call("fly", json!({}))];
        let results = talk.run(&["go"], script)[3].tool_results();
        for (result, expected) in
            results.iter().zip(["one JSON object", "missing field `file_path`", "no tool named `fly`"])
        {
            assert_contains(result, expected);
        }
    }
}

#[test]
fn a_stop_hook_that_always_blocks_gets_eight_rounds() {
    let talk = Talk::new(MODELS[0]);
    talk.user.install_probe("probe", &["event=Stop", "script=deny not yet"]);
    let ran = talk.user.run(&["run", "go"]);
    assert_contains(&ran.stderr, "a Stop hook still objects after 8 more rounds: not yet");
    assert_eq!(talk.model.requests().len(), 9);
    assert_contains(talk.run(&["--continue", "again"], [])[0].history(), "not yet");
}

#[test]
fn ctrl_c_and_kill_reach_a_subagents_shell_and_the_session_resumes() {
    for (talk, signal) in Talk::each().zip([Signal::INT, Signal::KILL, Signal::KILL, Signal::INT]) {
        let script =
            [shell("echo finished work"), call("agent", json!({"prompt": "wait"})), shell("echo $$ > pid; sleep 600")];
        talk.model.follow(script);
        let child = talk.user.command(PLUGWARD).args(["run", "--allow", "Bash", "go"]).spawn().unwrap();
        let pid = || fs::read_to_string(talk.user.workspace.join("pid")).ok().filter(|pid| pid.ends_with('\n'));
        eventually("the subagent's shell runs", || pid().is_some());
        assert_contains(talk.user.fails(&["run", "--continue", "meanwhile"]), "open in another process");

        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(Ran::wait(child).code, (signal == Signal::INT).then_some(130));
        eventually("the shell has ended", || {
            !fs::exists(format!("/proc/{}/cwd", pid().unwrap().trim())).unwrap_or(false)
        });
        let results = talk.run(&["--continue", "again"], [])[0].tool_results();
        assert!(results[0].contains("finished work") && results[1].contains("Interrupted"), "{results:?}");
    }
}

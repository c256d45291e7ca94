//! Skills, compaction and subagents, as the model sees them.

use serde_json::json;

use crate::conversation::*;
use crate::harness::*;
use crate::model::{Step, call};

fn skill(name: &str) -> Step {
    call("skill", json!({"skill": name, "args": "the moon"}))
}

fn agent(name: &str) -> Step {
    call("agent", json!({"subagent_type": name, "prompt": "the task"}))
}

#[test]
fn the_system_prompt_has_the_overlay_and_descriptions_and_a_body_comes_only_on_use() {
    for talk in Talk::each() {
        talk.skill("fly", "", "Fly to $ARGUMENTS.");
        talk.user.write(talk.user.home.join(".afk/AFK.md"), "Use tabs.");
        let requests = talk.run(&["go"], [skill("fly")]);
        ["You are an agent", "Use tabs.", "About .agents/skills/fly"]
            .iter()
            .for_each(|part| assert_contains(requests[0].system(), part));
        assert!(!requests[0].body.to_string().contains("Fly to"));
        assert!(!requests[1].system().contains("Fly to"));
        assert_contains(requests[1].history(), "Fly to the moon.");

        assert_contains(talk.run(&["/fly Mars"], [])[0].history(), "Fly to Mars.");
        assert_contains(talk.user.fails(&["run", "/swim"]), "no skill is named `swim`");
    }
}

#[test]
fn active_bodies_come_back_after_each_kind_of_compaction() {
    for talk in Talk::each() {
        talk.skill("fly", "", "Fly to $ARGUMENTS.");
        talk.user.write("long.txt", "old news\n".repeat(1000));
        talk.model.answer_asides("We flew.");
        let read = || call("read", json!({"file_path": "long.txt"}));
        let by_tool = talk.run(&["/fly Mars"], [read(), call("compact", json!({}))]).remove(2);

        talk.run(&["/fly Mars"], [read()]);
        talk.run(&["--continue", "/compact"], []);
        let manual = talk.run(&["--continue", "go on"], []).remove(0);

        talk.user.configure(&json!({"session": {"contextTokens": 2000}}));
        let automatic = talk.run(&["/fly Mars"], [read()]).remove(1);
        assert_contains(talk.model.asides()[0].history(), "old news");

        for history in [by_tool, manual, automatic].map(|request| request.history()) {
            assert!(
                history.contains("We flew.") && history.contains("Fly to Mars.") && !history.contains("old news"),
                "{history}"
            );
        }
    }
}

#[test]
fn a_forked_skill_is_a_childs_prompt_and_its_folder_is_in_the_childs_environment() {
    for talk in Talk::each() {
        talk.skill("fly", "context: fork\nallowed-tools: Bash", "You are the pilot.");
        talk.user.write(talk.user.home.join(".agents/skills/fly/map.txt"), "second star");
        let requests =
            talk.run(&["private words"], [skill("fly"), shell(r#"cat "$SKILL_ROOT/map.txt""#), say("landed")]);
        assert_contains(requests[1].system(), "You are the pilot.");
        assert!(requests[1].history().contains("the moon") && !requests[1].history().contains("private words"));
        assert_contains(&requests[2].tool_results()[0], "second star");
        assert_contains(&requests[3].tool_results()[0], "landed");
        assert!(!requests[3].body.to_string().contains("pilot"));
    }
}

#[test]
fn allowed_tools_is_a_grant_except_under_afk_where_it_restricts() {
    for talk in Talk::each() {
        talk.skill("granting", "allowed-tools: Bash(echo *)", "Echo.");
        let results = talk.run(&["/granting"], [shell("echo yes"), shell("date")])[2].tool_results();
        assert!(results[0].contains("yes") && results[1].contains("needs approval"), "{results:?}");
        assert_contains(
            &talk.run(&["--continue", "next turn"], [shell("echo yes")])[1].tool_results()[2],
            "needs approval",
        );

        talk.markdown(".afk/skills/narrow/SKILL.md", "name: narrow\nallowed-tools: Read", "Read.");
        let requests = talk.run(&["--allow", "Bash", "/narrow"], [shell("echo yes")]);
        assert_eq!(requests[0].tool_names(), ["read"]);
        assert_contains(&requests[1].tool_results()[0], "beyond the tools");
    }
}

#[test]
fn a_users_rule_is_the_allowlist_of_skill_commands() {
    let talk = Talk::new(MODELS[0]);
    talk.skill("ship", "", "Run the check.");
    for script in ["check", "wipe"] {
        talk.user.write(talk.user.home.join(format!(".agents/skills/ship/scripts/{script}.sh")), "echo ran");
    }
    let result = |command| {
        let step = call("run_skill_command", json!({"skill_name": "ship", "command": command, "args": ["--all"]}));
        talk.result_of(&["--allow", "run_skill_command(ship scripts/check.sh *)"], step)
    };
    assert_contains(result("scripts/check.sh"), "ran");
    assert_contains(result("scripts/wipe.sh"), "needs approval");
}

#[test]
fn a_named_agent_has_its_prompt_model_tools_and_scope() {
    for (talk, model) in Talk::each().zip(MODELS) {
        let header = format!("name: scout\nmodel: {model}-small\ntools: Read, Agent(digger)");
        talk.markdown(".afk/agents/scout.md", &header, "You scout.");
        talk.markdown(".afk/agents/digger.md", "name: digger\ntools: Grep", "You dig.");
        let requests = talk.run(
            &["--allow", "Bash", "go"],
            [agent("scout"), shell("true"), agent("general-purpose"), agent("digger")],
        );
        assert_contains(requests[1].system(), "You scout.");
        assert_eq!(requests[1].model(), format!("{model}-small"));
        assert_eq!(requests[1].tool_names(), ["read", "agent"]);
        requests[3].tool_results().iter().for_each(|result| assert_contains(result, "beyond the tools"));
        assert_contains(requests[4].system(), "You dig.");
        assert_eq!(requests[4].tool_names(), ["grep"]);
    }
}

#[test]
fn subagents_nest_three_deep() {
    for talk in Talk::each() {
        let requests = talk.run(&["go"], std::iter::repeat_n(agent("general-purpose"), 4));
        let can_delegate: Vec<_> =
            requests[..4].iter().map(|request| request.tool_names().contains(&"agent")).collect();
        assert_eq!(can_delegate, [true, true, true, false]);
        assert_contains(&requests[4].tool_results()[0], "no tool named `agent`");
    }
}

#[test]
fn only_the_lead_has_mcp_tools() {
    for talk in Talk::each() {
        let server = talk.user.write("server.sh", include_str!("fixtures/one-tool-server.sh"));
        talk.user.configure(&json!({"mcpServers": {"tiny": {"command": "bash", "args": [server]}}}));
        let requests = talk
            .run(&["--allow", "mcp__tiny__*", "go"], [call("mcp__tiny__ping", json!({})), agent("general-purpose")]);
        assert_contains(&requests[1].tool_results()[0], "pong");
        assert!(!requests[2].tool_names().contains(&"mcp__tiny__ping"));
    }
}

#[test]
fn the_review_sample_runs_its_subagents_at_once_and_only_with_the_power() {
    for talk in Talk::each() {
        talk.user.install(&built("sample-plugins/review"));
        let requests = talk.run(&["/review src"], std::iter::repeat_n(Step::SayOnceAsked(3, "a finding".into()), 3));
        requests[..3].iter().for_each(|request| assert_eq!(request.tool_names(), ["read", "glob", "grep"]));
        assert_eq!(requests[3].history().matches("a finding").count(), 3);

        talk.user.ok(&["plugin", "revoke", "review", "--power", "subagents"]);
        assert_contains(talk.user.fails(&["run", "/review"]), "--power subagents");
    }
}

#[test]
fn the_insights_sample_sums_up_stored_sessions_and_its_cache_follows_them() {
    let talk = Talk::new(MODELS[0]);
    talk.user.install(&built("sample-plugins/session-insights"));
    let report = || talk.user.ok(&["skill", "render", "insights"]);
    talk.run(&["--allow", "Write", "go"], [call("write", json!({"file_path": "a", "content": ""})), shell("denied")]);
    ["Sessions: 1, with 1 turns", "shell (1), write (1)", "denied: 1", "sessions: a (1)"]
        .iter()
        .for_each(|part| assert_contains(report(), part));

    talk.run(&["--continue", "more"], []);
    assert_contains(report(), "with 2 turns");
    talk.user.ok(&["plugin", "revoke", "session-insights", "--power", "sessions"]);
    assert_contains(talk.user.fails(&["skill", "render", "insights"]), "--power sessions");
}

#[test]
fn the_files_of_skills_in_use_can_be_read_but_not_their_secrets() {
    let talk = Talk::new(MODELS[0]);
    let folders = [".agents/skills/one", ".config/plugward/skills/two"];
    let mut script = vec![skill("one"), skill("two")];
    for (folder, name) in folders.iter().zip(["one", "two"]) {
        talk.markdown(&format!("{folder}/SKILL.md"), &format!("name: {name}"), "Read.");
        for file in ["notes", ".env"] {
            let path = talk.user.write(talk.user.home.join(folder).join(file), "the content");
            script.push(call("read", json!({"file_path": path})));
        }
    }
    let results = talk.run(&["go"], script)[6].tool_results();
    assert_eq!(
        Vec::from_iter(results[2..].iter().map(|result| result.contains("the content"))),
        [true, false, true, false]
    );
}

#[test]
fn a_skills_guard_still_holds_after_a_resume() {
    let talk = Talk::new(MODELS[0]);
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "echo careful now >&2; exit 2"}]}]});
    talk.skill("careful", &format!("hooks: {hooks}"), "Take care.");
    talk.run(&["/careful"], []);
    assert_contains(talk.result_of(&["--continue", "--allow", "Bash"], shell("true")), "denied: careful now");
}

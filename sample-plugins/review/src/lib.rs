//! `/review`: one subagent for each file in `prompts/`, all at work at once.

use plugward_sdk::subagents::{self, Config, Status};
use plugward_sdk::{Plugin, Result, skills};

plugward_sdk::export!(register);

fn register(plugin: &mut Plugin) -> Result<()> {
    let description = "Reviews code for correctness, security and tests, with three reviewers at once.";
    plugin.skill("review", description).argument_hint("<files or folder>").run(review);
    Ok(())
}

fn review(subject: &str) -> Result<String> {
    let task = format!("Review {}.", if subject.is_empty() { "the project's main source files" } else { subject });
    let mut reviewers = Vec::new();
    for (file, prompt) in skills::load_prompts(None)? {
        let tools = ["Read", "Glob", "Grep"].map(String::from).into();
        let config = Config { system_prompt: Some(prompt), tools: Some(tools), ..Config::inherit() };
        reviewers.push((file, subagents::spawn(&config, &task)?));
    }
    let mut report = String::from("Merge these reviews into one list for the user, the worst finding first.");
    for (file, reviewer) in reviewers {
        let outcome = reviewer.result()?;
        let findings =
            if outcome.status == Status::Succeeded { outcome.output } else { subagents::describe_failure(&outcome) };
        report += &format!("\n\n## {}\n\n{findings}", file.trim_end_matches(".md"));
    }
    Ok(report)
}

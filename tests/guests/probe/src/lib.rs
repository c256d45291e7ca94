//! A plugin that does what a test tells it to, and reports what happened.
//!
//! It runs a script: the `script` option, or else a tool call's `command`, a prompt, a skill's
//! arguments or its tool's `script`. Each line is a verb and its argument. A verb that shapes the
//! answer is below; the others add a line `ok …` or `error …` to the context. Other lines do nothing.

#![expect(clippy::unit_arg, reason = "`done` keeps each verb to one line")]

mod api;
mod files;
mod greed;
mod network;

use std::time::Duration;

use plugward_sdk::{Answer, Decision, Event, Level, Plugin, Result, json, log, option, subagents};

plugward_sdk::export!(register);

#[derive(serde::Deserialize)]
struct Input {
    script: String,
}

fn register(plugin: &mut Plugin) -> Result<()> {
    // Different for each activation, and the same for all calls that follow one.
    let activation: String = plugin.once(|| {
        log(Level::Info, "activating");
        let report = run(&option::<String>("on_activate")?.unwrap_or_default(), "")?.context.unwrap_or_default();
        Ok(format!("{:016x} {report}", wasip2::random::random::get_random_u64()))
    })?;
    let report = |script: &str| Ok(run(script, &activation)?.context.unwrap_or_default());

    let (event, matcher) = (option::<String>("event")?, option::<String>("matcher")?);
    let mut hook = plugin.on(event.as_deref().unwrap_or("PreToolUse"));
    if let Some(matcher) = &matcher {
        hook = hook.matching(matcher);
    }
    if let Some(timeout) = option("timeout_ms")? {
        hook = hook.timeout(Duration::from_millis(timeout));
    }
    let handler = |event: &Event| run(&script(event)?, &activation);
    if option("guard")? == Some(true) {
        hook.guard(handler)
    } else {
        hook.run(handler)
    }

    if let Some(tools) = option::<String>("agent_tools")? {
        let agent = subagents::Agent::new("helper", "Helps.", "Help.");
        plugin.agent(subagents::Agent { tools: Some(vec![tools]), ..agent });
    }
    plugin.skill("run", "Runs its arguments as a script.").run(report);
    let schema = json!({"type": "object", "properties": {"script": {"type": "string"}}, "required": ["script"]});
    plugin.tool_with_schema("run", "Runs a script.", &schema.to_string(), |Input { script }| report(&script));
    Ok(())
}

fn script(event: &Event) -> Result<String> {
    let command = || event.tool().and_then(|tool| tool.command()).map(Into::into);
    let own = || command().or_else(|_| event.prompt().map(Into::into)).unwrap_or_default();
    Ok(option("script")?.unwrap_or_else(own))
}

fn run(script: &str, activation: &str) -> Result<Answer> {
    let mut answer = Answer::pass();
    let mut report = Vec::new();
    for line in script.lines() {
        let (verb, argument) = line.split_once(' ').unwrap_or((line, ""));
        let text = Some(argument.to_owned());
        match verb {
            "allow" => answer.decision = Decision::Allow,
            "ask" => (answer.decision, answer.reason) = (Decision::Ask, text),
            "deny" => (answer.decision, answer.reason) = (Decision::Deny, text),
            "context" => report.extend(text),
            "message" => answer.message = text,
            "stop" => answer.stop = text,
            "rewrite" => answer = answer.with_input(&json!({"command": argument}))?,
            "rewrite-raw" => answer.updated_input = text,
            "wordy" => answer.reason = Some("é".repeat(argument.parse()?)),
            "activation" => report.push(activation.trim_end().into()),
            "fail" => return Err(argument.into()),
            "trap" => panic!("{argument}"),
            _ => {
                let modules = [api::run, files::run, greed::run, network::run];
                match modules.iter().find_map(|run| run(verb, argument).transpose()) {
                    Some(Ok(value)) => report.push(format!("ok {value}").trim_end().into()),
                    Some(Err(error)) => report.push(format!("error {error}")),
                    None => {}
                }
            }
        }
    }
    answer.context = (!report.is_empty()).then(|| report.join("\n"));
    Ok(answer)
}

/// What a verb found, or `None` if the module does not know it.
type Outcome = Result<Option<String>>;

/// Splits off the first word.
fn pair(argument: &str) -> (&str, &str) {
    argument.split_once(' ').unwrap_or((argument, ""))
}

/// The outcome of a verb that finds nothing.
fn done<T>(_: T) -> String {
    String::new()
}

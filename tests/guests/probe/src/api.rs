//! Verbs that use the PluginApi's imports, the environment and the standard streams.

use std::sync::atomic::{AtomicU32, Ordering};

use plugward_sdk::bindings::plugward::plugin::host;
use plugward_sdk::{Level, json, sessions, skills, state, subagents};

use crate::{Outcome, done, pair};

static CALLS: AtomicU32 = AtomicU32::new(0);

pub fn run(verb: &str, argument: &str) -> Outcome {
    let (first, rest) = pair(argument);
    let or_none = |value: Option<String>| value.unwrap_or_else(|| "none".into());
    Ok(Some(match verb {
        "log" => done(plugward_sdk::log(Level::Info, argument)),
        "print" => done(println!("{argument}")),
        "eprint" => done(eprintln!("{argument}")),
        "exit" => std::process::exit(argument.parse()?),
        "memory-count" => (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string(),
        "env" => or_none(plugward_sdk::env(argument)?),
        "wasi-env" => or_none(std::env::var(argument).ok()),
        "option" => or_none(host::get_option(argument)),
        "payload" => or_none(host::payload()),
        "locations" => json!(plugward_sdk::locations()).to_string(),
        "state-get" => or_none(state::get(argument)?.map(|entry| entry.value)),
        "state-put" => state::put(first, &rest)?.to_string(),
        "state-count" => state::update(argument, |count: Option<u64>| count.unwrap_or(0) + 1)?.to_string(),
        "state-delete" => state::delete(argument, state::Condition::Always)?.to_string(),
        "state-scan" => json!(state::scan::<String>(argument)?.iter().map(|e| &e.key).collect::<Vec<_>>()).to_string(),
        "skills" => json!(skills::list()?.iter().map(|skill| &skill.name).collect::<Vec<_>>()).to_string(),
        "skill" => skills::read(argument)?,
        "prompts" => json!(skills::load_prompts(Some(argument).filter(|skill| !skill.is_empty()))?).to_string(),
        "sessions" => json!(sessions::list_ids()?).to_string(),
        "facet" => json!(sessions::get_or_derive_facet(argument)?).to_string(),
        "fork" => subagents::spawn(&subagents::Config::inherit(), argument)?.result()?.into_output()?,
        _ => return Ok(None),
    }))
}

use std::collections::HashMap;
use std::fs;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use plugward_sdk::serde_json::Value;
use plugward_sdk::state::Condition;
use plugward_sdk::subagents::{Agent, Config};
use plugward_sdk::{Answer, HostError, Level, Plugin, Result, http, json, sessions, skills, state, subagents};
use serde::Deserialize;

plugward_sdk::export!(register);
plugward_sdk::warm_up!(|| _ = WARMED.set(HashMap::from([("state", "warm")])));

static WARMED: OnceLock<HashMap<&str, &str>> = OnceLock::new();

#[derive(Deserialize, schemars::JsonSchema)]
struct Repeat {
    /// What to say
    text: String,
    /// How often
    times: Option<usize>,
}

#[derive(Deserialize)]
struct Options {
    word: String,
    count: u32,
    tags: Vec<String>,
    unset: Option<String>,
}

fn register(plugin: &mut Plugin) -> Result<()> {
    let first = plugin.once(|| {
        plugward_sdk::log(Level::Info, "activating");
        Ok(plugward_sdk::option::<String>("word")?.ok_or("no word")?)
    })?;
    let second = plugin.once(|| Ok("two\nlines".to_owned()))?;

    plugin.on("PreToolUse").matching("Bash").timeout(Duration::from_secs(5)).guard(|event| {
        let (tool, command) = (event.tool()?, event.tool()?.command()?);
        let known = [&event.cwd, &event.transcript_path, &event.subject, &tool.id].map(|text| text.as_deref());
        Ok(match &*command {
            "pass" => Answer::pass(),
            "ask" => Answer::ask("sure?"),
            "all" => Answer::allow().with_context("c").with_message("m").with_stop("s").with_input(&json!({"a": 1}))?,
            _ => Answer::deny(join([
                &event.name,
                &event.session_id,
                &join(known.into_iter().flatten()),
                &tool.name,
                &*command,
            ])),
        })
    });
    plugin.on("PostToolUse").run(|event| {
        let response: Value = event.tool()?.response()?.unwrap_or_default();
        Ok(Answer::pass().with_context(response["stdout"].as_str().or(event.tool()?.error.as_deref()).unwrap_or("")))
    });
    plugin.on("UserPromptSubmit").run(|event| Ok(Answer::pass().with_context(event.prompt()?)));
    plugin.on("Stop").run(|event| {
        let end = event.turn_end()?;
        Ok(Answer::pass().with_context(end.last_message.clone().filter(|_| end.continued).unwrap_or_default()))
    });
    plugin
        .on("SessionStart")
        .run(|event| Ok(Answer::pass().with_context(event.payload::<Value>()?["extra"].as_str().unwrap_or(""))));

    plugin
        .skill("shared", "Gives what activation computed.")
        .run(|_| Ok(join([&first, &second, WARMED.get().ok_or("cold")?["state"]])));
    plugin.skill("probe", "Tries an import.").argument_hint("<what>").run(probe);
    plugin.tool("repeat", "Repeats text.", |Repeat { text, times }| Ok(text.repeat(times.unwrap_or(1))));
    let reviewer = Agent::new("reviewer", "Reviews.", "Be kind.");
    plugin.agent(Agent { tools: Some(vec!["Read".into()]), model: Some("small".into()), ..reviewer });
    Ok(())
}

fn join<T: ToString>(parts: impl IntoIterator<Item = T>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join("|")
}

fn kind<T>(result: Result<T, HostError>) -> String {
    match result {
        Ok(_) => "ok",
        Err(HostError::Refused(_)) => "refused",
        Err(HostError::Unavailable(_)) => "unavailable",
        Err(HostError::NotFound(_)) => "not-found",
        Err(HostError::Invalid(_)) => "invalid",
        Err(HostError::Conflict(_)) => "conflict",
        Err(HostError::Failed(_)) => "failed",
    }
    .into()
}

#[inline(never)]
fn explode(why: &str) -> Result<String> {
    assert!(why.is_empty(), "kaboom");
    Ok(String::new())
}

fn probe(arguments: &str) -> Result<String> {
    let (what, argument) = arguments.split_once(' ').unwrap_or((arguments, ""));
    let places = plugward_sdk::locations();
    let (data, workspace) = (places.data.unwrap_or_default(), places.workspace.unwrap_or_default());
    Ok(join(match what {
        "log" => {
            for level in [Level::Debug, Level::Info, Level::Warn, Level::Error] {
                plugward_sdk::log(level, argument);
            }
            println!("printed");
            vec![]
        }
        "options" => {
            let Options { word, count, tags, unset } = plugward_sdk::options()?;
            vec![word, count.to_string(), join(tags), unset.unwrap_or("none".into())]
        }
        "env" => vec![plugward_sdk::env(argument)?.unwrap_or("none".into())],
        "locations" => vec![places.package, data, workspace, places.home.unwrap_or_default()],
        "random" => vec![join(plugward_sdk::random_bytes(8))],
        "clock" => vec![SystemTime::UNIX_EPOCH.elapsed()?.as_secs().to_string()],
        "error" => vec![kind(skills::read(argument))],
        "state" => {
            let version = state::put_if("k/a", &"é", Condition::Absent, Some(Duration::from_secs(9)))?;
            state::put_if("k/a", &"ü", Condition::Version(version), None)?;
            state::put("k/b", &"b")?;
            let entry = state::get::<String>("k/a")?.ok_or("lost")?;
            let keys = join(state::scan::<String>("k/")?.into_iter().map(|entry| entry.key));
            let deleted = [(); 2].map(|()| state::delete("k/b", Condition::Always).map(u8::from).unwrap_or(9));
            vec![entry.value, entry.version.to_string(), keys, join(deleted)]
        }
        "files" => {
            fs::create_dir(format!("{data}/notes"))?;
            fs::write(format!("{data}/notes/a"), fs::read_to_string(argument)?)?;
            fs::write(format!("{data}/notes/b"), "")?;
            fs::remove_file(format!("{data}/notes/b"))?;
            let names = fs::read_dir(format!("{data}/notes"))?.flatten().map(|entry| entry.file_name());
            names.map(|name| name.to_string_lossy().into_owned()).collect()
        }
        "http" => {
            let response = http::Request::post(argument).header("x-probe", "1").json(&json!({"a": 1}))?.send()?;
            vec![response.status.to_string(), response.header("x-seen").unwrap_or("").into(), response.text()?.into()]
        }
        "skills" => {
            let skill = skills::list()?.remove(0);
            let prompts = join(skills::load_prompts(None)?.into_iter().flat_map(<[String; 2]>::from));
            vec![skills::read(&skill.name)?, skill.description, skill.argument_hint.unwrap_or_default(), prompts]
        }
        "subagents" => {
            let (system_prompt, model) = (Some("Be brief.".into()), Some("small".into()));
            let tools = Some(vec!["Read".into()]);
            let config = Config { system_prompt, tools, model, max_turns: Some(3), ..Config::agent("reviewer") };
            let (first, second) = (subagents::spawn(&config, "one")?, subagents::spawn(&Config::inherit(), "two")?);
            second.cancel();
            vec![first.result()?.into_output()?, subagents::describe_failure(&second.result()?)]
        }
        "sessions" => {
            let id = sessions::list_ids()?.remove(0);
            let session = sessions::load(&id)?.ok_or("lost")?;
            let (derived, cached) =
                (sessions::derive_facet(&session)?, sessions::get_or_derive_facet(&id)?.ok_or("lost")?);
            let missing = if sessions::load("other")?.is_none() { "none" } else { "some" };
            let tool = session.turns[0].tools[0].name.clone();
            vec![
                tool,
                derived.first_prompt,
                cached.started_at.to_string(),
                cached.tool_counts[0].1.to_string(),
                missing.into(),
            ]
        }
        "crash" => vec![explode(what)?],
        _ => return Err(format!("cannot {what}").into()),
    }))
}

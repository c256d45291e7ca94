//! Stored conversations, as the PluginApi shows them, and the facets that sum them up.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use plugward_formats::dirs;
use plugward_sandbox::wasm::api::{self, Facet, ToolUse, Turn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::slash_command;
use super::subagents::DEFAULT_AGENT;
use super::transcript::{self, Entry, Line};
use crate::{Runtime, Session, real_path, workspace};

impl Runtime {
    pub(super) fn transcript_path(&self, id: &str) -> Result<PathBuf> {
        let is_plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        ensure!(is_plain, "`{id}` is not a session's id");
        Ok(self.dirs().transcripts().join(id).with_extension("jsonl"))
    }

    /// The ids of stored conversations, the last used first.
    pub(crate) fn conversation_ids(&self) -> Vec<String> {
        let listed = |file: fs::DirEntry| {
            let id = file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned();
            Some((file.metadata().ok()?.modified().ok()?, id))
        };
        let found: BTreeSet<_> =
            fs::read_dir(self.dirs().transcripts()).into_iter().flatten().flatten().filter_map(listed).collect();
        found.into_iter().rev().map(|(_, id)| id).collect()
    }

    pub(super) fn latest_conversation(&self, here: &Session) -> Result<String> {
        let home = real_path(&self.dirs().home);
        let began_in = |id: &str| {
            let first = BufReader::new(File::open(self.transcript_path(id).ok()?).ok()?).lines().next()?.ok()?;
            let Line { entry: Entry::Start { cwd, .. }, .. } = serde_json::from_str(&first).ok()? else { return None };
            Some(workspace::find(&cwd, &home))
        };
        let is_from_here = |id: &String| began_in(id).is_some_and(|workspace| workspace.as_deref() == here.workspace());
        self.conversation_ids().into_iter().find(is_from_here).context("this project has no session to continue")
    }

    pub(crate) fn load_conversation(&self, id: &str) -> Result<Option<api::Session>> {
        let Some(path) = self.transcript_path(id).ok().filter(|path| path.exists()) else { return Ok(None) };
        let lines = transcript::read(&path)?;
        let time = |line: Option<&Line>| line.map_or(0, |line| line.timestamp.as_millisecond().unsigned_abs());
        let model =
            |line: &Line| if let Entry::Assistant { message } = &line.entry { message.model.clone() } else { None };
        Ok(Some(api::Session {
            id: id.into(),
            model: lines.iter().rev().find_map(model).unwrap_or_default(),
            started_at: time(lines.first()),
            saved_at: time(lines.last()),
            turns: turns(&lines),
        }))
    }

    /// A transcript only grows, so its length tells whether the cached facet still holds.
    pub(crate) fn cached_facet(&self, id: &str) -> Result<Option<Facet>> {
        let Some(length) = self.transcript_path(id).ok().and_then(|path| Some(path.metadata().ok()?.len())) else {
            return Ok(None);
        };
        let folder = self.dirs().cache.join("facets");
        let file = folder.join(id).with_extension("json");
        let cached = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Cached>(&bytes).ok());
        if let Some(cached) = cached.filter(|cached| cached.length == length) {
            return Ok(Some(cached.facet));
        }
        let Some(session) = self.load_conversation(id)? else { return Ok(None) };
        let cached = Cached { length, facet: derive_facet(&session) };
        // A cache that cannot be written, or is read half written, only costs time.
        _ = dirs::create_private(&folder).and_then(|()| fs::write(file, serde_json::to_vec(&cached)?));
        Ok(Some(cached.facet))
    }
}

pub(crate) fn derive_facet(session: &api::Session) -> Facet {
    let calls = || session.turns.iter().flat_map(|turn| &turn.tools);
    let succeeded =
        |names: &'static [&str]| calls().filter(move |call| !call.failed && names.contains(&call.name.as_str()));
    let field =
        |call: &ToolUse, key: &str| Some(serde_json::from_str::<Value>(&call.input).ok()?[key].as_str()?.to_owned());
    let distinct = |names: &mut dyn Iterator<Item = String>| names.collect::<BTreeSet<_>>().into_iter().collect();

    let mut counts = BTreeMap::<String, u32>::new();
    calls().for_each(|call| *counts.entry(call.name.clone()).or_default() += 1);
    let mut tool_counts: Vec<_> = counts.into_iter().collect();
    tool_counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let typed_skills = session.turns.iter().filter_map(|turn| Some(slash_command(&turn.user)?.0.to_owned()));
    Facet {
        session_id: session.id.clone(),
        model: session.model.clone(),
        started_at: session.started_at,
        duration_ms: session.saved_at.saturating_sub(session.started_at),
        first_prompt: session.turns.first().map(|turn| turn.user.clone()).unwrap_or_default(),
        turns: session.turns.len() as u32,
        tool_counts,
        tool_errors: calls().filter(|call| call.failed).count() as u32,
        skills: distinct(&mut succeeded(&["skill"]).filter_map(|call| field(call, "skill")).chain(typed_skills)),
        subagents: distinct(
            &mut succeeded(&["agent"]).map(|call| field(call, "subagent_type").unwrap_or_else(|| DEFAULT_AGENT.into())),
        ),
        files_changed: distinct(&mut succeeded(&["write", "edit"]).filter_map(|call| field(call, "file_path"))),
        shell_commands: calls().filter(|call| call.name == "shell").count() as u32,
    }
}

pub(super) fn turns(lines: &[Line]) -> Vec<Turn> {
    let (mut turns, mut answered) = (Vec::<Turn>::new(), 0);
    for line in lines {
        match (&line.entry, turns.last_mut()) {
            (Entry::User { message, typed: true }, _) => {
                turns.push(Turn { user: message.text(), assistant: String::new(), tools: Vec::new() });
                answered = 0;
            }
            (Entry::User { message, .. }, Some(turn)) => {
                for (failed, call) in message.failures().zip(turn.tools.iter_mut().skip(answered)) {
                    call.failed = failed;
                    answered += 1;
                }
            }
            (Entry::Assistant { message }, Some(turn)) => {
                turn.assistant = format!("{}\n\n{}", turn.assistant, message.text()).trim().to_owned();
                // A call counts as failed until its result says otherwise.
                let calls = message.calls().map(|call| ToolUse {
                    name: call.name.clone(),
                    input: call.input.to_string(),
                    failed: true,
                });
                turn.tools.extend(calls);
            }
            _ => {}
        }
    }
    turns
}

#[derive(Serialize, Deserialize)]
struct Cached {
    length: u64,
    #[serde(with = "FacetFields")]
    facet: Facet,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Facet")]
struct FacetFields {
    session_id: String,
    model: String,
    started_at: u64,
    duration_ms: u64,
    first_prompt: String,
    turns: u32,
    tool_counts: Vec<(String, u32)>,
    tool_errors: u32,
    skills: Vec<String>,
    subagents: Vec<String>,
    files_changed: Vec<String>,
    shell_commands: u32,
}

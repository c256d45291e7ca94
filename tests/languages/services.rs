//! An embedder's services, with known contents, that note what a guest asks of them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use plugward_runtime::sandbox::wasm::api::{Config, Facet, Outcome, Session, Skill, Status, ToolUse, Turn};
use plugward_runtime::sandbox::wasm::{ApiError, Condition, Entry, Services, Subagent};

/// Past 32 bits, to catch a binding that narrows it.
pub const STARTED_AT: u64 = 1_800_000_000_123;

#[derive(Default)]
pub struct Embedder {
    state: Mutex<BTreeMap<String, Entry>>,
    pub asked: Mutex<Vec<String>>,
}

impl Services for Embedder {
    fn state_get(&self, key: &str) -> Result<Option<Entry>, ApiError> {
        Ok(self.state.lock().unwrap().get(key).cloned())
    }

    fn state_put(&self, key: &str, value: &[u8], condition: Condition, ttl_ms: Option<u64>) -> Result<u64, ApiError> {
        self.asked.lock().unwrap().push(format!("{key} {condition:?} {ttl_ms:?}"));
        let current = self.state_get(key)?.map(|entry| entry.version);
        match condition {
            Condition::Absent if current.is_some() => return Err(ApiError::Conflict("it exists".into())),
            Condition::Version(version) if current != Some(version) => return Err(ApiError::Conflict("stale".into())),
            _ => {}
        }
        let version = current.unwrap_or(0) + 1;
        self.state.lock().unwrap().insert(key.into(), Entry { key: key.into(), value: value.into(), version });
        Ok(version)
    }

    fn state_delete(&self, key: &str, _: Condition) -> Result<bool, ApiError> {
        Ok(self.state.lock().unwrap().remove(key).is_some())
    }

    fn state_scan(&self, prefix: &str, after: Option<&str>, limit: u32) -> Result<Vec<Entry>, ApiError> {
        let is_wanted = |entry: &&Entry| entry.key.starts_with(prefix) && Some(&*entry.key) > after;
        Ok(self.state.lock().unwrap().values().filter(is_wanted).take(limit as usize).cloned().collect())
    }

    fn list_skills(&self) -> Result<Vec<Skill>, ApiError> {
        Ok(vec![Skill { name: "pdf".into(), description: "Reads PDFs.".into(), argument_hint: Some("<file>".into()) }])
    }

    /// Any name but `pdf` is that of the error to give.
    fn read_skill(&self, name: &str) -> Result<String, ApiError> {
        let error = match name {
            "pdf" => return Ok("Open it.".into()),
            "refused" => ApiError::Refused,
            "unavailable" => ApiError::Unavailable,
            "not-found" => ApiError::NotFound,
            "invalid" => ApiError::Invalid,
            "conflict" => ApiError::Conflict,
            _ => ApiError::Failed,
        };
        Err(error("no".into()))
    }

    fn fork(&self, config: Config) -> Result<Box<dyn Subagent>, ApiError> {
        let Config { agent, system_prompt, tools, model, max_turns } = config;
        self.asked.lock().unwrap().push(format!("{agent:?} {system_prompt:?} {tools:?} {model:?} {max_turns:?}"));
        Ok(Box::<Child>::default())
    }

    fn list_session_ids(&self) -> Result<Vec<String>, ApiError> {
        Ok(vec!["s1".into()])
    }

    fn load_session(&self, id: &str) -> Result<Option<Session>, ApiError> {
        let tools = vec![ToolUse { name: "Grep".into(), input: "{}".into(), failed: false }];
        let turns = vec![Turn { user: "find it".into(), assistant: "found".into(), tools }];
        let session = Session { id: id.into(), model: "m".into(), started_at: STARTED_AT, saved_at: STARTED_AT, turns };
        Ok((id == "s1").then_some(session))
    }

    fn derive_facet(&self, session: Session) -> Result<Facet, ApiError> {
        assert_eq!(format!("{:?}", Some(&session)), format!("{:?}", self.load_session("s1")?));
        Ok(Facet {
            session_id: session.id,
            model: session.model,
            started_at: session.started_at,
            duration_ms: 0,
            first_prompt: session.turns[0].user.clone(),
            turns: 1,
            tool_counts: vec![("Grep".into(), 7)],
            tool_errors: 0,
            skills: vec![],
            subagents: vec![],
            files_changed: vec![],
            shell_commands: 0,
        })
    }

    fn get_or_derive_facet(&self, id: &str) -> Result<Option<Facet>, ApiError> {
        self.load_session(id)?.map(|session| self.derive_facet(session)).transpose()
    }
}

#[derive(Default)]
struct Child {
    task: String,
    is_cancelled: bool,
}

#[async_trait::async_trait]
impl Subagent for Child {
    fn run(&mut self, task: String) -> Result<(), ApiError> {
        self.task = task;
        Ok(())
    }

    async fn result(&mut self) -> Result<Outcome, ApiError> {
        Ok(match self.is_cancelled {
            true => Outcome { status: Status::Cancelled, output: String::new(), error: Some("enough".into()) },
            false => Outcome { status: Status::Succeeded, output: format!("did {}", self.task), error: None },
        })
    }

    fn cancel(&mut self) {
        self.is_cancelled = true;
    }
}

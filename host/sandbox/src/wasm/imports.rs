//! The PluginApi's imports, but for files and HTTP. Powers are checked here, before any service is asked.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use plugward_formats::permission::Power;
use plugward_formats::text;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::random::random;
use wasmtime_wasi::random::WasiRandomView;

use super::admission::Purpose;
use super::api::bindings::plugward::plugin::{hooks, host, sessions, skills, state, subagents, types};
use super::api::{Condition, Config, Entry, Error, Facet, Outcome, Session, Skill, Status};
use super::host::Host;
use super::{Level, Services, Subagent};
use crate::files::{self, LastLink, PathError};
use crate::grant::{Access, Refusal};

/// The most bytes in the name of a variable, which a refusal repeats.
const MAX_NAME_BYTES: usize = 256;

/// The most subagents that one call forks. Each spends the user's money.
const MAX_SUBAGENTS: usize = 256;

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        match error {
            PathError::Refused(refusal) => refusal.into(),
            PathError::Io(error) => Self::Failed(error.to_string()),
        }
    }
}

impl Host {
    /// The call's services, provided that the plugin has `power`.
    fn services_with(&self, power: Power) -> Result<&dyn Services, Error> {
        let confinement = &self.call.confinement;
        confinement.grant.check_power(power).map_err(|refusal| confinement.record(refusal))?;
        Ok(&*self.call.services)
    }

    fn new_child(&mut self, config: Config) -> Result<Child, Error> {
        if self.purpose != Purpose::Task {
            return Err(Error::Unavailable("only skills and tools can start subagents".into()));
        }
        if self.forked == MAX_SUBAGENTS {
            return Err(Error::Invalid(format!("one call can start at most {MAX_SUBAGENTS} subagents")));
        }
        let child = Child(self.services_with(Power::Subagents)?.fork(config)?);
        self.forked += 1;
        Ok(child)
    }
}

impl types::Host for Host {}

impl hooks::Host for Host {}

impl host::Host for Host {
    fn log(&mut self, level: host::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            host::Level::Debug => Level::Debug,
            host::Level::Info => Level::Info,
            host::Level::Warn => Level::Warn,
            host::Level::Error => Level::Error,
        };
        Ok(self.log.add(level, &message)?)
    }

    fn get_option(&mut self, key: String) -> Option<String> {
        self.call.options.0.get(&key).map(ToString::to_string)
    }

    fn get_env(&mut self, name: String) -> Result<Option<String>, Error> {
        if name.len() > MAX_NAME_BYTES || name.contains('=') {
            return Err(Error::Invalid("that is not the name of a variable".into()));
        }
        Ok(self.call.confinement.variable(&name)?.map(Into::into))
    }

    fn get_locations(&mut self) -> host::Locations {
        let grant = &self.call.confinement.grant;
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        host::Locations {
            package: text(&grant.rights.package),
            data: grant.rights.data.as_ref().map(text),
            workspace: grant.places.workspace.as_ref().map(text),
            home: grant.places.home.as_ref().map(text),
        }
    }

    fn payload(&mut self) -> Option<String> {
        self.event.as_ref().map(|event| event.payload().into())
    }

    fn random_bytes(&mut self, length: u16) -> wasmtime::Result<Vec<u8>> {
        random::Host::get_random_bytes(self.random(), length.into())
    }
}

impl state::Host for Host {
    fn get(&mut self, key: String) -> Result<Option<Entry>, Error> {
        self.call.services.state_get(&key)
    }

    fn put(&mut self, key: String, value: Vec<u8>, condition: Condition, ttl_ms: Option<u64>) -> Result<u64, Error> {
        self.call.services.state_put(&key, &value, condition, ttl_ms)
    }

    fn delete(&mut self, key: String, condition: Condition) -> Result<bool, Error> {
        self.call.services.state_delete(&key, condition)
    }

    fn scan(&mut self, prefix: String, after: Option<String>, limit: u32) -> Result<Vec<Entry>, Error> {
        self.call.services.state_scan(&prefix, after.as_deref(), limit)
    }
}

impl skills::Host for Host {
    fn list_skills(&mut self) -> Result<Vec<Skill>, Error> {
        self.call.services.list_skills()
    }

    fn read_skill(&mut self, name: String) -> Result<String, Error> {
        self.call.services.read_skill(&name)
    }

    fn load_prompts(&mut self, skill: Option<String>) -> Result<Vec<(String, String)>, Error> {
        let mut folder = self.call.confinement.grant.rights.package.clone();
        if let Some(skill) = skill {
            folder.extend(["skills", &skill]);
            let is_one_name = Path::new(&skill).file_name() == Some(skill.as_ref());
            if !is_one_name || !folder.is_dir() {
                return Err(Error::NotFound(format!("the package has no skill named {skill:.MAX_NAME_BYTES$}")));
            }
        }
        self.read_prompts(&folder.join("prompts"))
    }
}

impl Host {
    fn read_prompts(&self, folder: &Path) -> Result<Vec<(String, String)>, Error> {
        let failed = |error: &dyn std::fmt::Display| Error::Failed(error.to_string());
        let entries = match folder.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| failed(&error))?,
        };
        let mut prompts = Vec::new();
        for entry in entries {
            let path = entry.map_err(|error| failed(&error))?.path();
            if let Some(name) = path.file_name().and_then(|name| name.to_str())
                && name.ends_with(".md")
                && !name.starts_with('.')
                && path.is_file()
            {
                let file = files::resolve(&self.call.confinement, &path, Access::Read, LastLink::Follow)?;
                prompts.push((name.to_owned(), text::read(&file.path).map_err(|error| failed(&error))?));
            }
        }
        prompts.sort();
        Ok(prompts)
    }
}

/// A subagent in the call's table, cancelled when it leaves it.
pub struct Child(Box<dyn Subagent>);

impl Drop for Child {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl subagents::Host for Host {
    fn fork(&mut self, config: Config) -> wasmtime::Result<Result<Resource<Child>, Error>> {
        Ok(match self.new_child(config) {
            Ok(child) => Ok(self.table.push(child)?),
            Err(error) => Err(error),
        })
    }

    fn describe_failure(&mut self, outcome: Outcome) -> String {
        let status = match outcome.status {
            Status::Succeeded => "succeeded",
            Status::Failed => "failed",
            Status::Cancelled => "cancelled",
        };
        match outcome.error {
            Some(error) => format!("{status}: {}", error.lines().collect::<Vec<_>>().join(" ")),
            None => status.into(),
        }
    }
}

impl subagents::HostSubagent for Host {
    fn run(&mut self, child: Resource<Child>, task: String) -> wasmtime::Result<Result<(), Error>> {
        Ok(self.table.get_mut(&child)?.0.run(task))
    }

    async fn result(&mut self, child: Resource<Child>) -> wasmtime::Result<Result<Outcome, Error>> {
        Ok(self.table.get_mut(&child)?.0.result().await)
    }

    fn cancel(&mut self, child: Resource<Child>) -> wasmtime::Result<()> {
        self.table.get_mut(&child)?.0.cancel();
        Ok(())
    }

    fn drop(&mut self, child: Resource<Child>) -> wasmtime::Result<()> {
        self.table.delete(child)?;
        Ok(())
    }
}

impl sessions::Host for Host {
    fn list_session_ids(&mut self) -> Result<Vec<String>, Error> {
        self.services_with(Power::Sessions)?.list_session_ids()
    }

    fn load_session(&mut self, id: String) -> Result<Option<Session>, Error> {
        self.services_with(Power::Sessions)?.load_session(&id)
    }

    fn derive_facet(&mut self, session: Session) -> Result<Facet, Error> {
        self.services_with(Power::Sessions)?.derive_facet(session)
    }

    fn get_or_derive_facet(&mut self, id: String) -> Result<Option<Facet>, Error> {
        self.services_with(Power::Sessions)?.get_or_derive_facet(&id)
    }
}

//! What one agent may do, and what it passes on to the children that it starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use plugward_formats::diagnostic::Severity;
use plugward_formats::dirs;
use plugward_formats::options::Options;
use plugward_formats::permission::{Anchor, PathPattern, Right};
use plugward_formats::settings::SessionSettings;
use plugward_formats::template::Variables;
use plugward_formats::tool::{ToolAccess, ToolList, ToolRule, Use};
use plugward_sandbox::Confinement;
use plugward_sandbox::grant::{Grant, Rights};
use tokio::sync::Semaphore;

use super::model::Model;
use super::{Frontend, Setup, provider};
use crate::catalog::Invocation;
use crate::{Session, real_path};

/// How many subagents one conversation may have at work at once.
const MAX_SUBAGENTS: usize = 32;

/// Names that published agents use for a size of model. They mean the parent's, unless settings say more.
const SIZES: [&str; 5] = ["inherit", "default", "haiku", "sonnet", "opus"];

/// What a conversation and all of its subagents have in common.
pub(super) struct Shared {
    pub setup: Setup,
    pub frontend: Arc<dyn Frontend>,
    /// The model that each turn begins with.
    pub model: Model,
    pub subagent_slots: Semaphore,
    /// Why a hook has ended the turn, for every agent in it.
    pub stop: Mutex<Option<String>>,
}

/// Which agent this is.
#[derive(Clone, PartialEq)]
pub(super) enum Part {
    /// The one that the user talks to.
    Lead,
    Subagent {
        id: String,
        name: String,
    },
    /// One that answers for a hook.
    Judge,
}

#[derive(Clone)]
pub(crate) struct Profile {
    pub(super) shared: Arc<Shared>,
    pub(super) part: Part,
    /// How many ancestors it has.
    pub(super) depth: usize,
    pub(super) model: Model,
    /// The limits of its own definition.
    pub(super) tools: ToolAccess,
    /// The limits of the skills in use, and those that its ancestors pass on.
    pub(super) limits: Vec<ToolAccess>,
    /// The calls that the skills in use spare an approval.
    pub(super) preapproved: ToolList,
    /// What its file tools and its shell may touch.
    pub(super) rights: Arc<Rights>,
    /// What the last skill used puts in its shell's environment.
    pub(super) variables: Variables,
}

impl Profile {
    pub(super) fn new(
        session: &Session,
        setup: Setup,
        last_model: Option<&str>,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Self> {
        let (settings, environment) = (session.session_settings()?, &session.environment);
        let chosen = [setup.model.as_deref(), last_model, environment.get("PLUGWARD_MODEL"), settings.model.as_deref()];
        let name = chosen.into_iter().flatten().next().map_or_else(|| provider::default_model(environment), Ok)?;
        let model = Model::new(settings.model_aliases.get(name).map_or(name, String::as_str), environment)?;

        // Its private home and temp, kept per workspace so that build caches last.
        let workspace = crate::Digest::of(session.workspace().unwrap_or(Path::new("")).as_os_str().as_encoded_bytes());
        let scratch = real_path(&session.runtime.dirs().cache.join("shells").join(workspace.short()));
        dirs::create_private(&scratch).with_context(|| format!("cannot make {}", scratch.display()))?;
        let granted =
            settings.permissions.0.iter().filter_map(|request| request.permission.resolve(&Options::default()).ok()?);
        let rights = Rights {
            package: scratch.clone(),
            data: Some(scratch),
            approved: granted
                .chain([Right::Write(PathPattern { anchor: Anchor::Workspace, below: PathBuf::new() })])
                .collect(),
            ..Rights::default()
        };
        Ok(Self {
            shared: Arc::new(Shared {
                setup,
                frontend,
                model: model.clone(),
                subagent_slots: Semaphore::new(MAX_SUBAGENTS),
                stop: Mutex::default(),
            }),
            part: Part::Lead,
            depth: 0,
            model,
            tools: ToolAccess::default(),
            limits: Vec::new(),
            preapproved: ToolList::default(),
            rights: Arc::new(rights),
            variables: Variables::new(),
        })
    }

    fn all_limits(&self) -> impl Iterator<Item = &ToolAccess> {
        self.limits.iter().chain([&self.tools])
    }

    pub(super) fn offers(&self, tool: &str) -> bool {
        self.all_limits().all(|limit| limit.offers(tool))
    }

    pub(super) fn permits(&self, call: &Use<'_>) -> bool {
        self.all_limits().all(|limit| limit.permits(call))
    }

    /// The rules on what its role and its skills may not use.
    pub(super) fn bars(&self) -> impl Iterator<Item = &ToolRule> {
        self.all_limits().flat_map(|limit| &limit.except.0)
    }

    pub(super) fn may_start(&self, agent: &str) -> bool {
        self.all_limits().all(|limit| limit.may_start(agent))
    }

    /// Switches to the model that an agent, skill or hook names.
    pub(super) fn choose_model(&mut self, session: &Session, wanted: Option<&str>) -> Result<()> {
        let Some(wanted) = wanted else { return Ok(()) };
        let settings = session.session_settings()?;
        if let Some(name) =
            settings.model_aliases.get(wanted).map(String::as_str).or((!SIZES.contains(&wanted)).then_some(wanted))
        {
            self.model = Model::new(name, &session.environment)?;
        }
        Ok(())
    }

    /// Takes on a skill's limits, approvals, model and variables, and the right to read its files.
    pub(super) fn take_on(&mut self, session: &Session, skill: &Invocation) -> Result<()> {
        self.choose_model(session, skill.model.as_deref())?;
        self.limits.push(skill.tools.clone());
        self.preapproved.0.extend(skill.preapproved.0.iter().cloned());
        self.variables = skill.variables.clone();
        let folder = ["PLUGIN_ROOT", "SKILL_ROOT"]
            .iter()
            .find_map(|name| skill.variables.get(*name))
            .and_then(|it| session.runtime.own_folder(it.as_ref()));
        // A project's skill goes by the workspace's rules, or it could be a link to anything.
        if let Some(folder) = folder.filter(|folder| !skill.is_from_project && !self.rights.lent.contains(folder)) {
            let rights = Arc::make_mut(&mut self.rights);
            rights
                .approved
                .push(Right::Read(PathPattern { anchor: Anchor::Root, below: folder.iter().skip(1).collect() }));
            rights.lent.push(folder);
        }
        Ok(())
    }

    /// Drops what skills asked for during the last turn.
    pub(super) fn reset(&mut self) {
        (self.model, self.limits, self.preapproved) = (self.shared.model.clone(), Vec::new(), ToolList::default());
    }

    /// The bounds for one call, under the policy as it is now.
    pub(super) fn confinement(&self, session: &Session) -> Result<Confinement> {
        let mut grant = Grant { rights: self.rights.clone(), places: session.places.clone() };
        // A judge has its plugin's rights, which are as new as its event.
        if self.part != Part::Judge {
            Arc::make_mut(&mut grant.rights).ceiling = session.runtime.policy()?.ceiling().clone();
        }
        Ok(Confinement::new(grant, session.environment.clone(), self.variables.iter().collect()))
    }
}

impl Session {
    /// The user's settings for conversations. They hold rules that deny, so unreadable ones are an error.
    pub(super) fn session_settings(&self) -> Result<SessionSettings> {
        let snapshot = self.runtime.snapshot()?;
        let file = self.runtime.dirs().config_file();
        if let Some(problem) = snapshot.diagnostics.iter().find(|it| it.path == file && it.severity == Severity::Error)
        {
            bail!(problem.clone());
        }
        Ok(snapshot.settings.session.clone().unwrap_or_default())
    }
}

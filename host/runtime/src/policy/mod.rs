//! The administrator's limits, which no user, project or plugin can loosen.
//!
//! A policy is a list of files, and an action must pass each of them. So a drop-in can add rules and
//! never lift another file's, and one file can be on trial while the others hold.

mod calls;
mod enforce;
mod explain;
mod layer;
mod load;
mod rules;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::dialect::Dialect;
use plugward_formats::hook::Decision;
use plugward_formats::mcp;
use plugward_sandbox::grant::Ceiling;
use serde::Serialize;

pub(crate) use self::enforce::as_imposed;
pub use self::explain::Explanation;
use self::layer::Layer;
pub(crate) use self::load::Origin;
use crate::distribution::Signer;
use crate::stamps::Stamps;
use crate::store::{Record, Version};
use crate::{Digest, Source};

/// A way to run a plugin's code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// A Wasm component.
    Wasm,
    /// A Python or Node script, in an interpreter that is a Wasm component.
    Script,
    /// A child process, confined by the kernel.
    Process,
    /// None of the plugin's code: plugward itself posts the event, calls a tool or asks a model.
    Host,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The rules of some files. The default has none.
#[derive(Debug)]
pub struct Policy {
    layers: Vec<Layer>,
    /// Of all the files that are enforced.
    ceiling: Arc<Ceiling>,
    stamps: Stamps,
}

/// One package of a plugin, as policy tells it from others.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Identity<'a> {
    pub name: &'a str,
    pub digest: Digest,
    pub source: &'a Source,
    pub signer: Option<&'a Signer>,
}

impl<'a> Identity<'a> {
    pub fn of(record: &'a Record, version: &'a Version) -> Self {
        Self { name: &record.name, digest: version.digest, source: &record.source, signer: version.signer.as_ref() }
    }
}

/// Something that policy may forbid. Files, hosts, variables and powers are the [`Ceiling`]'s to bound.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Action<'a> {
    /// Fetching a plugin or a catalog from here.
    Fetch(&'a Source),
    /// Installing a plugin, or loading one.
    UsePlugin(Identity<'a>),
    /// Disabling or removing a plugin, or taking anything from it.
    Weaken(Identity<'a>),
    /// Going on with no plugins but these.
    WorkWith(&'a [Identity<'a>]),
    /// Running the hooks of the plugin of this name, which is not the administrator's.
    RunHooks(&'a str),
    UseTier(Tier),
    UseServer(&'a mcp::Server),
    /// Running a command or a script of the skill that has this name in the catalog.
    RunSkillCommand {
        skill: &'a str,
        /// Whether any user or project could have chosen that name.
        is_self_named: bool,
    },
    /// Listing or calling the tool of this full name.
    CallTool(&'a str),
}

/// What one rule says of an action.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("the administrator's policy {effect} ({rule})")]
pub struct Ruling {
    /// `deny`, unless it is a tool rule or approves a plugin.
    pub decision: Decision,
    /// What the policy does, such as `bans spy`.
    pub effect: String,
    /// The file and the line.
    pub rule: String,
    /// Whether it holds, or is only reported.
    pub enforced: bool,
}

impl From<Diagnostic> for Ruling {
    fn from(Diagnostic { path, line, message, fix, .. }: Diagnostic) -> Self {
        let fix = fix.map(|fix| format!("; {fix}")).unwrap_or_default();
        Self {
            decision: Decision::Deny,
            effect: format!("cannot be used, so everything is denied: {message}{fix}"),
            rule: line.map_or_else(|| path.display().to_string(), |line| place(&path, line)),
            enforced: true,
        }
    }
}

fn place(file: &Path, line: usize) -> String {
    format!("{}:{line}", file.display())
}

/// One file of a policy, as a listing shows it.
#[derive(Debug, Serialize)]
pub struct ListedFile {
    /// Where it is.
    pub path: PathBuf,
    /// Whether its rules hold, or are only reported.
    pub enforced: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self::of(Vec::new(), Stamps::take([]))
    }
}

impl Policy {
    /// The policy that this YAML sets. Rulings name `path` as its file.
    pub fn parse(yaml: &str, path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self::of(vec![Layer::parse(yaml, path)?], Stamps::take([])))
    }

    fn of(layers: Vec<Layer>, stamps: Stamps) -> Self {
        let ceilings = || layers.iter().filter(|layer| layer.is_enforced()).map(|layer| &layer.ceiling);
        let ceiling = Ceiling {
            bounds: ceilings().flat_map(|it| it.bounds.clone()).collect(),
            hook_time: ceilings().filter_map(|it| it.hook_time).min(),
            memory: ceilings().filter_map(|it| it.memory).min(),
            processes: ceilings().filter_map(|it| it.processes).min(),
        };
        Self { layers, ceiling: Arc::new(ceiling), stamps }
    }

    /// Its files, in the order that they were read.
    pub fn files(&self) -> Vec<ListedFile> {
        self.layers.iter().map(|it| ListedFile { path: it.path.clone(), enforced: it.is_enforced() }).collect()
    }

    /// Changes whenever its rules may have.
    pub(crate) fn digest(&self) -> Digest {
        Digest::of_pieces(self.layers.iter().map(|layer| layer.digest))
    }

    /// The most that any plugin may touch and use.
    pub fn ceiling(&self) -> &Arc<Ceiling> {
        &self.ceiling
    }

    fn enforced(&self) -> impl Iterator<Item = &Layer> {
        self.layers.iter().filter(|layer| layer.is_enforced())
    }

    /// Each file's objection to `action`, those that are only reported too.
    fn objections(&self, action: Action<'_>) -> impl Iterator<Item = Ruling> {
        self.layers.iter().filter_map(move |layer| layer.objection(action))
    }

    /// Whether `action` may go ahead. Unlike [`crate::Runtime::decide`], this records nothing.
    pub(crate) fn permits(&self, action: Action<'_>) -> bool {
        self.enforced().all(|layer| layer.objection(action).is_none())
    }

    /// Whether a plugin is the administrator's: the managed hooks, or one that is required.
    pub(crate) fn imposes(&self, plugin: Identity<'_>) -> bool {
        !self.permits(Action::Weaken(plugin))
    }

    /// Whether it has hooks or plugins that every call must pass.
    fn imposes_any(&self) -> bool {
        !self.permits(Action::WorkWith(&[])) || self.enforced().any(|layer| layer.hook_file().is_some())
    }

    /// The rule that spares a package its review.
    pub(crate) fn approval(&self, plugin: Identity<'_>) -> Option<Ruling> {
        self.enforced().find_map(|layer| layer.approval(plugin))
    }

    pub(crate) fn trusts(&self, signer: &Signer) -> bool {
        self.enforced().flat_map(|it| it.document.trusted_signers.entries()).any(|it| it.value == signer.to_string())
    }

    pub(crate) fn has_tool_rules(&self) -> bool {
        self.layers.iter().any(|layer| layer.document.tool_rules.0.is_some())
    }

    /// The settings files of the managed hooks.
    pub(crate) fn hook_files(&self) -> Vec<(PathBuf, Dialect)> {
        self.enforced().filter_map(Layer::hook_file).collect()
    }
}

#[cfg(test)]
mod tests;

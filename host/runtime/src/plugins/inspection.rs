//! What a plugin is, and what it can touch, in plain words.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::location::Revision;
use plugward_formats::options::{OptionSpec, Options};
use plugward_formats::package::Withheld;
use plugward_formats::permission::{Anchor, HostPattern, Kind, PathPattern, Permission, Power, Request, Right};
use plugward_sandbox::grant::{Access, SYSTEM_ROOTS, TOOLCHAIN_ROOTS, is_protected_path, is_protected_variable};
use serde::Serialize;
use serde_json::Value;

use super::suggestions::suggestions;
use super::switches::switched_off;
use super::{Changes, PartState, held_permissions, options_in_force, requests};
use crate::distribution::Signer;
use crate::hooks::Placement;
use crate::policy::{Action, Identity, Policy};
use crate::session::{View, Visible};
use crate::store::REMOVAL;
use crate::{Digest, Session, Source};

/// Where a plugin's review stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Nothing waits.
    Ready,
    /// Some part waits for review, and does not run.
    Waiting,
    /// An update waits for review, while the approved version runs.
    UpdateWaiting,
    /// No part was approved.
    Rejected,
    /// The administrator's policy does not let it load, whatever was approved.
    Forbidden,
}

/// A plugin, as a listing shows it.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// Its name.
    pub name: String,
    /// The version in use, as its author wrote it.
    pub version: Option<String>,
    /// Whether it is switched on.
    pub enabled: bool,
    /// The package in use.
    pub digest: Digest,
    /// Where its review stands.
    pub status: Status,
    /// Where it came from.
    pub source: Source,
    /// The commit or image that the package in use came from.
    #[serde(flatten)]
    pub revision: Revision,
    /// Who signed it.
    pub signer: Option<Signer>,
    /// A newer package that is not in use.
    pub update: Option<Digest>,
}

/// All that a user needs to decide on a plugin. If there is an update, it describes the update.
#[derive(Debug, Clone, Serialize)]
pub struct Inspection {
    /// What a listing shows.
    #[serde(flatten)]
    pub summary: Summary,
    /// What it is for, in its author's words.
    pub description: Option<String>,
    /// Its executable parts.
    pub parts: Vec<PartStatus>,
    /// The ids of the skills, hooks and other parts that the user has switched off.
    pub switched_off: BTreeSet<String>,
    /// How the update differs from the version in use.
    pub changes: Option<Changes>,
    /// What it asks for, and what it holds unasked.
    pub permissions: Vec<PermissionStatus>,
    /// What it seems to need and does not hold. Each one's reason says what stops working without it.
    pub suggestions: Vec<PermissionStatus>,
    /// The programs and toolchains that its commands may read and run whatever it is granted, if it has any commands.
    pub program_roots: Vec<String>,
    /// What it ships that plugward does not use.
    pub withheld: Vec<Withheld>,
    /// What the user can set.
    pub options: Vec<OptionStatus>,
    /// Its files in the store.
    pub package_folder: PathBuf,
    /// The folder that it may always write.
    pub data_folder: PathBuf,
    /// What is wrong with it.
    pub diagnostics: Vec<Diagnostic>,
}

/// An executable part of a plugin.
#[derive(Debug, Clone, Serialize)]
pub struct PartStatus {
    /// Its id, such as `main`.
    pub id: String,
    /// What it runs.
    pub summary: String,
    /// The user's decision.
    pub state: PartState,
    /// Where it runs, if it is a hook.
    #[serde(flatten)]
    pub placement: Option<Placement>,
}

/// A permission that a plugin asks for or holds.
#[derive(Debug, Clone, Serialize)]
pub struct PermissionStatus {
    /// As it was written.
    #[serde(flatten)]
    pub request: Request,
    /// What it allows, in plain words.
    pub meaning: String,
    /// Whether the plugin holds it.
    pub granted: bool,
    /// Whether the version in use lacks it, and an update asks for it.
    pub added: bool,
}

/// An option, and its value.
#[derive(Debug, Clone, Serialize)]
pub struct OptionStatus {
    /// Its key.
    pub key: String,
    /// What the manifest says of it.
    #[serde(flatten)]
    pub spec: OptionSpec,
    /// Whether it has a value, the user's or the default.
    pub is_set: bool,
    /// The host that its value is bound to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_to: Option<String>,
    /// That value, unless it is sensitive.
    pub value: Option<Value>,
}

impl Inspection {
    /// The package that it describes.
    pub fn reviewed_digest(&self) -> Digest {
        self.summary.update.unwrap_or(self.summary.digest)
    }
}

impl Session {
    /// The plugins that the session can see, in order of name.
    pub fn plugins(&self) -> Result<Vec<Summary>> {
        let view = self.view()?;
        let listed = view.visible.iter().filter(|plugin| !plugin.is_empty_scope());
        Ok(listed.map(|plugin| summarize(plugin, &view.snapshot.policy)).collect())
    }

    /// Problems with settings, and with plugins that were found in folders.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostic>> {
        Ok(self.view()?.diagnostics.clone())
    }

    /// Describes a plugin, without running any of it.
    pub fn inspect(&self, name: &str) -> Result<Inspection> {
        self.inspect_in(&*self.view()?, name)
    }

    pub(super) fn inspect_in(&self, view: &View, name: &str) -> Result<Inspection> {
        let visible = view.find(name)?;
        let (record, version) = (&visible.record, visible.record.newest());
        let package = self.runtime.package(record, version)?;
        let options = options_in_force(&package, record);
        let public: Options =
            options.0.clone().into_iter().filter(|(key, _)| !package.options[key].sensitive).collect();

        let [held, held_now] =
            [version, &record.current].map(|version| held_permissions(&view.snapshot, visible, version));
        let mut asked = requests(&package);
        for permission in &held {
            if !asked.iter().any(|request| request.permission == *permission) {
                asked.push(permission.clone().into());
            }
        }
        let permission = |request: Request| PermissionStatus {
            meaning: meaning(&request.permission, &public),
            granted: held.contains(&request.permission),
            added: record.pending.is_some() && !held_now.contains(&request.permission),
            request,
        };
        let state = |id: &str| version.parts.get(id).map_or(PartState::Waiting, |part| part.state);
        let placement = |id: &str| {
            let hook = package.hooks.iter().find(|hook| hook.id == id)?;
            let is_unconfined = Permission::new(Kind::Unconfined, id).is_ok_and(|it| held.contains(&it));
            Some(self.placement(&record.id(), &package, hook, is_unconfined))
        };
        let option = |(key, spec): (&String, &OptionSpec)| OptionStatus {
            key: key.clone(),
            spec: spec.clone(),
            is_set: match spec.send_to {
                Some(_) => super::bound::stored(&package, record).iter().any(|secret| secret.key == key),
                None => options.0.contains_key(key) || (spec.sensitive && record.secrets.contains_key(key)),
            },
            sent_to: spec.send_to.as_ref().map(|binding| match binding.destination(&public) {
                Some((host, port)) => port.map_or_else(|| host.to_string(), |port| format!("{host}:{port}")),
                None => binding.host.clone(),
            }),
            value: public.0.get(key).cloned(),
        };
        let parts = package.parts();
        Ok(Inspection {
            program_roots: if parts.iter().any(|part| part.is_command) { program_roots() } else { Vec::new() },
            summary: summarize(visible, &view.snapshot.policy),
            switched_off: switched_off(record, &package, version),
            // The version in use may be damaged, which must not hold up its replacement.
            changes: record
                .pending
                .as_ref()
                .and_then(|update| self.runtime.changes(record, &record.current, update).ok()),
            parts: parts
                .into_iter()
                .map(|part| PartStatus {
                    state: state(&part.id),
                    placement: placement(&part.id),
                    id: part.id,
                    summary: part.summary,
                })
                .chain(version.parts.get(REMOVAL).map(|review| PartStatus {
                    id: REMOVAL.into(),
                    summary: "nothing: this version takes away all the hooks that you approved".into(),
                    state: review.state,
                    placement: None,
                }))
                .collect(),
            permissions: asked.into_iter().map(permission).collect(),
            suggestions: suggestions(&package).into_iter().map(permission).filter(|it| !it.granted).collect(),
            options: package.options.iter().map(option).collect(),
            data_folder: self.runtime.0.store.data_folder(record),
            withheld: package.withheld,
            package_folder: package.root,
            description: package.description,
            diagnostics: package.diagnostics,
        })
    }
}

fn program_roots() -> Vec<String> {
    let toolchains = TOOLCHAIN_ROOTS.iter().map(|root| format!("~/{root}"));
    SYSTEM_ROOTS.iter().map(ToString::to_string).chain(toolchains).collect()
}

fn summarize(Visible { record, is_enabled, .. }: &Visible, policy: &Policy) -> Summary {
    let identity = Identity::of(record, &record.current);
    let status = match (record.newest().has(PartState::Waiting), &record.pending) {
        (true, Some(_)) => Status::UpdateWaiting,
        _ if !policy.permits(Action::UsePlugin(identity)) => Status::Forbidden,
        _ if policy.imposes(identity) => Status::Ready,
        (true, None) => Status::Waiting,
        _ if record.current.has(PartState::Rejected) && !record.current.has(PartState::Approved) => Status::Rejected,
        _ => Status::Ready,
    };
    Summary {
        name: record.name.clone(),
        version: record.current.label.clone(),
        enabled: *is_enabled,
        digest: record.current.digest,
        status,
        source: record.source.clone(),
        revision: record.current.revision.clone(),
        signer: record.current.signer.clone(),
        update: record.pending.as_ref().map(|update| update.digest),
    }
}

fn meaning(permission: &Permission, options: &Options) -> String {
    let target = permission.target();
    let Ok(Some(right)) = permission.resolve(options) else {
        return format!("{permission}, once you give that option a valid value");
    };
    match right {
        Right::Event(event) => match event.as_str() {
            "*" => "see every event, with your prompts and each tool's input and output, and stop actions".into(),
            "PreToolUse" => "see each tool call before it runs, and stop it".into(),
            "PermissionRequest" => "see each request for your approval, and deny it".into(),
            "PostToolUse" => "see each tool call with its output".into(),
            "UserPromptSubmit" => "see each prompt that you send, and stop it".into(),
            "Stop" => "see the agent's last message of each turn, and keep it working".into(),
            _ => format!("see each {event} event"),
        },
        Right::Read(pattern) => format!("read {}", place(&pattern, Access::Read)),
        Right::Write(pattern) => format!("read, change and delete {}", place(&pattern, Access::Write)),
        Right::Env(name) if is_protected_variable(&name) => {
            format!("read {name}, which is always refused: it is the agent's own credential")
        }
        Right::Env(name) => format!("read the environment variable {name}"),
        Right::Net(HostPattern::AnyPublic) => "send what it sees to ANY host on the internet".into(),
        Right::Net(HostPattern::Exact(host, port)) => {
            format!("send what it sees to {host}{}", port.map(|port| format!(":{port}")).unwrap_or_default())
        }
        Right::Net(HostPattern::Subdomains(parent, _)) => format!("send what it sees to any host under {parent}"),
        Right::Power(Power::Rewrite) => {
            "rewrite tool calls, and so run commands of its choice with the agent's rights".into()
        }
        Right::Power(Power::Allow) => "let tool calls run without asking you".into(),
        Right::Power(Power::Subagents) => "start subagents, which use your model and the agent's tools".into(),
        Right::Power(Power::Sessions) => "read the history of all your sessions".into(),
        Right::Unconfined(_) => format!("run {target} with NO sandbox, and all of your rights"),
    }
}

fn place(PathPattern { anchor, below }: &PathPattern, access: Access) -> String {
    let is_whole = below == Path::new("");
    let place = match anchor {
        Anchor::Transcript => return "the transcript of the session that it runs in".into(),
        Anchor::Workspace if is_whole => "the files of the workspace".into(),
        Anchor::Workspace => format!("{} in the workspace", below.display()),
        Anchor::Home if is_whole => "ALL of your home folder".into(),
        Anchor::Home => format!("~/{}", below.display()),
        Anchor::Root if is_whole => "ALL files on this machine".into(),
        Anchor::Root => format!("/{}", below.display()),
    };
    match (is_protected_path(below, access), access) {
        (true, _) => format!("{place}, which is PROTECTED: it holds secrets, or other programs run it"),
        (false, Access::Read) if is_whole => format!("{place}, except secrets such as .env and private keys"),
        (false, _) if is_whole => format!("{place}, except secrets and what other programs run, such as git hooks"),
        (false, _) => place,
    }
}

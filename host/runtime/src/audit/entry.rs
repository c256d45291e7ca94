//! One entry of the log, and how it reads.

use std::fmt::{self, Display};
use std::path::PathBuf;

use jiff::Timestamp;
use plugward_formats::hook::Decision;
use plugward_formats::permission::Permission;
use plugward_formats::text::shortened;
use plugward_sandbox::grant::Refusal;
use serde::{Deserialize, Serialize};

use crate::distribution::Signer;
use crate::hooks::Outcome;
use crate::{Digest, Source};

/// The most bytes kept of a name that a plugin or a client chose, so that a few entries cannot fill the log.
const MAX_TEXT: usize = 1024;

/// A shorter value is no secret, and would be found in many names.
const MIN_SECRET_LENGTH: usize = 6;

/// What happened.
#[derive(Debug, Clone, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(tag = "action", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Action {
    Installed { source: Source },
    Approved { parts: Vec<String>, permissions: Vec<Permission> },
    Rejected { parts: Vec<String> },
    Granted { permissions: Vec<Permission> },
    Revoked { permissions: Vec<Permission> },
    Enabled,
    Disabled,
    Configured { options: Vec<String> },
    Switched { parts: Vec<String>, enabled: bool },
    RolledBack,
    TrustedSigner { signer: Option<Signer> },
    Removed,
    Trusted { folder: PathBuf },
    Distrusted { folder: PathBuf },
    SignedIn { server: String },
    SignedOut { server: String },
    Activated { failed: bool },
    Verdict { event: String, subject: Option<String>, decision: Decision },
    NoVerdict { hook: String, outcome: Outcome },
    Called { tool: String },
    Refused(Refusal),
    Policy { effect: String, enforced: bool },
}

impl Action {
    /// What each is called in the log.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    pub(super) fn changes_rights(&self) -> bool {
        !matches!(
            self,
            Self::Activated { .. }
                | Self::Verdict { .. }
                | Self::NoVerdict { .. }
                | Self::Called { .. }
                | Self::Refused(_)
                | Self::Policy { .. }
        )
    }

    pub(super) fn must_be_durable(&self) -> bool {
        self.changes_rights()
            || matches!(self, Self::Verdict { decision: Decision::Deny, .. } | Self::Policy { enforced: true, .. })
    }
}

/// One line of the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// When.
    pub time: Timestamp,
    /// What.
    #[serde(flatten)]
    pub action: Action,
    /// The plugin that it concerns. For a verdict, that is the one which decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// That plugin's package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// The agent's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The file and line of the administrator's rule that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The hooks that had a part in a verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks: Vec<HookRun>,
}

/// One hook's part in a verdict.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookRun {
    /// The plugin that it belongs to.
    pub plugin: String,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it took.
    pub micros: u64,
}

impl Entry {
    pub(crate) fn new(action: Action) -> Self {
        Self {
            time: Timestamp::now(),
            action,
            plugin: None,
            digest: None,
            session: None,
            rule: None,
            hooks: Vec::new(),
        }
    }

    pub(crate) fn about(self, plugin: &str, digest: Digest) -> Self {
        Self { plugin: Some(plugin.to_owned()), digest: Some(digest), ..self }
    }

    pub(crate) fn in_session(self, id: &str) -> Self {
        Self { session: (!id.is_empty()).then(|| id.to_owned()), ..self }
    }

    pub(super) fn shorten(&mut self) {
        let [first, second] = match &mut self.action {
            Action::Verdict { event, subject, .. } => [Some(event), subject.as_mut()],
            Action::Refused(refusal) => [Some(&mut refusal.target), None],
            Action::Called { tool: text } | Action::Policy { effect: text, .. } => [Some(text), None],
            _ => [None, None],
        };
        for text in [first, second, self.session.as_mut()].into_iter().flatten().filter(|it| it.len() > MAX_TEXT) {
            *text = shortened(text, MAX_TEXT);
        }
    }
}

/// `text` with `${NAME}` in place of each secret, also where a host's name has it in lower case.
pub(crate) fn hide_secrets<'a>(text: &str, secrets: impl Iterator<Item = (&'a str, String)>) -> String {
    secrets.filter(|(_, value)| value.len() >= MIN_SECRET_LENGTH).fold(text.to_owned(), |text, (name, value)| {
        let stand_in = format!("${{{name}}}");
        text.replace(&value, &stand_in).replace(&value.to_lowercase(), &stand_in)
    })
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.describe().trim_end())?;
        self.rule.iter().try_for_each(|rule| write!(f, " ({rule})"))
    }
}

impl Entry {
    /// The command that would allow what was refused, if a user can.
    pub(crate) fn remedy(&self) -> Option<String> {
        let Action::Refused(refusal) = &self.action else { return None };
        refusal.remedy(self.plugin.as_deref()?)
    }

    fn describe(&self) -> String {
        let list =
            |permissions: &[Permission]| permissions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        match &self.action {
            Action::Installed { source } => format!("installed from {source}"),
            Action::Approved { parts, permissions } => {
                format!("approved {} with [{}]", parts.join(", "), list(permissions))
            }
            Action::Rejected { parts } => format!("rejected {}", parts.join(", ")),
            Action::Granted { permissions } => format!("granted {}", list(permissions)),
            Action::Revoked { permissions } => format!("revoked {}", list(permissions)),
            Action::Enabled => "enabled".into(),
            Action::Disabled => "disabled".into(),
            Action::Configured { options } => format!("changed the options {}", options.join(", ")),
            Action::Switched { parts, enabled } => {
                format!("switched {} {}", if *enabled { "on" } else { "off" }, parts.join(", "))
            }
            Action::RolledBack => "rolled back".into(),
            Action::TrustedSigner { signer: Some(signer) } => format!("approved the updates of {signer} in advance"),
            Action::TrustedSigner { signer: None } => "stopped approving updates in advance".into(),
            Action::Removed => "removed".into(),
            Action::Trusted { folder } => format!("trusted {}", folder.display()),
            Action::Distrusted { folder } => format!("stopped trusting {}", folder.display()),
            Action::Activated { failed: false } => "activated".into(),
            Action::Activated { failed: true } => "failed to activate".into(),
            Action::Verdict { event, subject, decision } => {
                format!("{decision}: {event} {}", subject.as_deref().unwrap_or_default())
            }
            Action::NoVerdict { hook, .. } => format!("{hook} gave no verdict"),
            Action::SignedIn { server } => format!("signed in to {server}"),
            Action::SignedOut { server } => format!("signed out of {server}"),
            Action::Called { tool } => format!("called {tool}"),
            Action::Refused(refusal) => match self.remedy() {
                Some(command) => format!("refused: {refusal}; to allow it, run: {command}"),
                None => format!("refused: {refusal}"),
            },
            Action::Policy { effect, enforced: true } => format!("the policy {effect}"),
            Action::Policy { effect, enforced: false } => format!("reported only: the policy {effect}"),
        }
    }
}

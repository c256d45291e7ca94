//! The administrator's limits, which no user, project or plugin can loosen.

use std::sync::Arc;
use std::time::Duration;

use plugward_formats::tool::ToolRule;
use plugward_sandbox::grant::Ceiling;
use serde::Serialize;

use crate::Digest;
use crate::distribution::Signer;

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

impl std::fmt::Display for Tier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The default sets no limit.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The most that any plugin may touch.
    pub ceiling: Arc<Ceiling>,
    /// Plugins that may not be installed or run, by name or digest.
    pub banned: Vec<String>,
    /// Whose updates need no review, if they ask for nothing more.
    pub trusted_signers: Vec<Signer>,
    /// Whether only Wasm may run.
    pub wasm_only: bool,
    /// The longest that a declared hook may take, whatever its own timeout.
    pub longest_hook: Option<Duration>,
    /// The only skills, by their names in the catalog, whose scripts a model may run. `None` allows any.
    pub skill_scripts: Option<Vec<String>>,
    /// Tools that are neither listed nor called, such as `mcp__github` or `mcp__db__drop_*`.
    pub banned_tools: Vec<ToolRule>,
}

/// Something that policy has a say in.
#[derive(Debug, Clone, Copy)]
pub enum Action<'a> {
    /// Installing a plugin, or loading one that is installed.
    UsePlugin {
        /// Its name.
        name: &'a str,
        /// Its package's digest.
        digest: &'a Digest,
    },
    /// Running code in a tier.
    UseTier(Tier),
    /// Running one of a skill's scripts for a model.
    RunSkillScript {
        /// The skill's name in the catalog.
        skill: &'a str,
    },
    /// Listing or calling the tool of this full name.
    CallTool(&'a str),
}

/// The rule that forbids an action.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the administrator's policy {0}")]
pub struct Denial(String);

impl Policy {
    /// The one place where policy decides. Files, hosts and powers are bounded by [`Self::ceiling`].
    pub fn decide(&self, action: Action<'_>) -> Result<(), Denial> {
        match action {
            Action::UsePlugin { name, digest }
                if self.banned.iter().any(|it| it == name || *it == digest.to_string()) =>
            {
                Err(Denial(format!("bans {name}")))
            }
            Action::UseTier(Tier::Process) if self.wasm_only => Err(Denial("allows only Wasm code".into())),
            Action::RunSkillScript { skill }
                if self.skill_scripts.as_ref().is_some_and(|only| !only.iter().any(|it| it == skill)) =>
            {
                Err(Denial(format!("does not let {skill} run scripts")))
            }
            Action::CallTool(name) if self.banned_tools.iter().any(|rule| rule.names(name)) => {
                Err(Denial(format!("bans {name}")))
            }
            Action::UsePlugin { .. } | Action::UseTier(_) | Action::RunSkillScript { .. } | Action::CallTool(_) => {
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_banned_by_its_name_or_its_server() {
        let banned_tools = ["mcp__db__drop_*", "mcp__mail"].map(|rule| rule.parse().unwrap()).into();
        let policy = Policy { banned_tools, ..Policy::default() };
        let allows = |name| policy.decide(Action::CallTool(name)).is_ok();
        assert_eq!(["mcp__db__query", "mcp__db__drop_table", "mcp__mail__send"].map(allows), [true, false, false]);
    }

    #[test]
    fn a_plugin_is_banned_by_name_or_by_digest() {
        let (good, bad) = (Digest::of("good"), Digest::of("bad"));
        let policy = Policy { banned: vec!["spy".into(), bad.to_string()], ..Policy::default() };
        let allows = |name, digest| policy.decide(Action::UsePlugin { name, digest }).is_ok();
        assert_eq!([allows("a", &good), allows("spy", &good), allows("a", &bad)], [true, false, false]);
    }
}

//! What a policy says of a plugin or a call, and where. Nothing runs, and nothing is logged.

use anyhow::Result;
use plugward_formats::hook::Decision;
use serde::Serialize;
use serde_json::Value;

use super::{Action, Identity, Policy, Ruling, Tier};
use crate::Session;
use crate::plugins::{MAIN, Plugin, requests};

/// A decision, and every rule that bears on it.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The strongest that is enforced, or `pass` if the policy leaves it to the user.
    pub decision: Decision,
    /// The rules on the plugin or the call as a whole.
    pub rulings: Vec<Ruling>,
    /// The rules on parts and permissions of a plugin, which leave the rest of it to run.
    pub restrictions: Vec<Ruling>,
}

impl Explanation {
    fn new(rulings: Vec<Ruling>, restrictions: Vec<Ruling>) -> Self {
        let decision = rulings.iter().filter(|it| it.enforced).map(|it| it.decision).max().unwrap_or_default();
        Self { decision, rulings, restrictions }
    }
}

impl Session {
    /// What `policy` says of the newest version of a plugin, with all that it holds or asks for.
    pub fn explain_plugin(&self, policy: &Policy, name: &str) -> Result<Explanation> {
        let view = self.view()?;
        let visible = view.find(name)?;
        let identity = Identity::of(&visible.record, visible.record.newest());
        let approvals = policy.layers.iter().filter_map(|layer| layer.approval(identity));
        let rulings = policy.objections(Action::UsePlugin(identity)).chain(approvals).collect();

        let mut plugin = Plugin::load(&self.runtime, &view.snapshot, visible, visible.record.newest())?;
        plugin.is_imposed = policy.imposes(identity);
        plugin.held.extend(requests(&plugin.package).into_iter().map(|request| request.permission));
        plugin.held.sort();
        plugin.held.dedup();
        let has_commands = !plugin.is_managed() && plugin.version.parts.keys().any(|part| part != MAIN);
        let actions =
            [Action::Weaken(identity)].into_iter().chain(has_commands.then_some(Action::UseTier(Tier::Process)));
        let restrictions = actions.flat_map(|action| policy.objections(action));
        let restrictions =
            restrictions.chain(policy.objections_to_parts(&plugin)).chain(self.excesses(policy, &plugin));
        Ok(Explanation::new(rulings, restrictions.collect()))
    }

    /// What the tool rules of `policy` say of a call in this session's folder.
    pub fn explain_call(&self, policy: &Policy, tool: &str, input: &Value) -> Explanation {
        Explanation::new(self.rule_on_call(policy, tool, input, self.folder().unwrap_or("/".as_ref())), Vec::new())
    }
}

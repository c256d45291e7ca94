//! What one file says of an action. Nothing here does I/O.

use plugward_formats::hook::Decision;
use plugward_formats::mcp::{Remote, Server, Transport};
use plugward_formats::policy::{Lined, List, lies_within};
use plugward_formats::tool::{CallRule, RuleAction, Use};
use serde_json::Value;

use super::{Action, Identity, Layer, Ruling, Tier, place};
use crate::Source;

impl Layer {
    pub fn objection(&self, action: Action<'_>) -> Option<Ruling> {
        let it = &self.document;
        let deny =
            |line: Option<usize>, effect: &dyn Fn() -> String| Some(self.ruling(Decision::Deny, line?, effect()));
        match action {
            Action::Fetch(source) => deny(self.line_against(source), &|| format!("allows no plugin from {source}")),
            Action::UsePlugin(plugin @ Identity { name, source, signer, .. }) => {
                let is_signer = |allowed: &String| signer.is_some_and(|signer| signer.to_string() == *allowed);
                let unsigned = it.allowed_signers.line_unless_any(is_signer).filter(|_| !plugin.is_implicit());
                deny(line_of(&it.banned_plugins, plugin), &|| format!("bans {name}"))
                    .or_else(|| self.objection(Action::Fetch(source)))
                    .or_else(|| deny(unsigned, &|| format!("allows only certain signers, and none signed {name}")))
            }
            Action::Weaken(plugin) if plugin.is_managed() => {
                deny(it.managed_hooks_path.line(), &|| "requires the managed hooks as they are".into())
            }
            Action::Weaken(plugin) => {
                deny(self.line_requiring(plugin), &|| format!("requires {} as it is", plugin.name))
            }
            Action::WorkWith(plugins) => {
                let is_present = |entry: &str| plugins.iter().any(|it| it.is(entry) && self.vouches_for(*it));
                let Lined { value, line } = it.required_plugins.entries().find(|entry| !is_present(&entry.value))?;
                deny(Some(*line), &|| format!("requires the plugin {value}; install it with `plugward plugin install`"))
            }
            Action::RunHooks(plugin) => deny(it.managed_hooks_only.line_if(|only| *only), &|| {
                format!("allows only managed hooks, and not those of {plugin}")
            }),
            Action::UseTier(Tier::Wasm | Tier::Script | Tier::Host) => None,
            Action::UseTier(Tier::Process) => {
                deny(it.wasm_only.line_if(|only| *only), &|| "allows only Wasm code".into())
            }
            Action::UseServer(server) => {
                let (name, allowed) = (&server.name, &it.allowed_mcp_servers);
                let unlisted = allowed.line_unless_any(|allowed| is_server(allowed, server));
                deny(unlisted, &|| format!("does not allow the MCP server `{name}` as it is declared")).or_else(|| {
                    let Transport::Remote(Remote { headers_helper: Some(helper), .. }) = &server.transport else {
                        return None;
                    };
                    deny(allowed.line_unless_any(|allowed| allowed == helper), &|| {
                        format!("does not allow the `headersHelper` of the MCP server `{name}`")
                    })
                })
            }
            Action::RunSkillCommand { skill, is_self_named } => {
                let unlisted = it.allowed_skill_scripts.line_unless_any(|allowed| allowed == skill && !is_self_named);
                deny(it.allow_skill_shell.line_if(|allowed| !allowed), &|| "lets no skill run commands".into())
                    .or_else(|| self.objection(Action::UseTier(Tier::Process)))
                    .or_else(|| deny(unlisted, &|| format!("does not let {skill} run commands")))
            }
            Action::CallTool(tool) => {
                let call = Use { tool, input: &Value::Null, cwd: "/".as_ref(), home: None };
                self.rule_on(&call).filter(|ruling| ruling.decision == Decision::Deny)
            }
        }
    }

    /// The rule that spares a package its review.
    pub fn approval(&self, plugin: Identity<'_>) -> Option<Ruling> {
        let listed = line_of(&self.document.preapproved_plugins, plugin).filter(|_| self.vouches_for(plugin));
        let line = self.line_requiring(plugin).or(listed)?;
        Some(self.ruling(Decision::Allow, line, format!("approves {} with no review", plugin.name)))
    }

    /// The tool rule that decides a call.
    pub fn rule_on(&self, call: &Use<'_>) -> Option<Ruling> {
        let rules = || self.document.tool_rules.entries();
        let rule = CallRule::strongest(rules().map(|it| &it.value), call)?;
        let (decision, effect) = match rule.action {
            RuleAction::Allow => (Decision::Allow, "allows this call"),
            RuleAction::RequestApproval => (Decision::Ask, "wants the user to approve this call"),
            RuleAction::Deny => (Decision::Deny, "denies this call"),
        };
        Some(self.ruling(decision, rules().find(|it| it.value == *rule)?.line, format!("{effect}, as {rule}")))
    }

    fn ruling(&self, decision: Decision, line: usize, effect: String) -> Ruling {
        Ruling { decision, effect, rule: place(&self.path, line), enforced: self.is_enforced() }
    }

    fn line_requiring(&self, plugin: Identity<'_>) -> Option<usize> {
        line_of(&self.document.required_plugins, plugin).filter(|_| self.vouches_for(plugin))
    }

    /// A repository can put a plugin of any name in its own folders, and take it away again.
    fn vouches_for(&self, plugin: Identity<'_>) -> bool {
        plugin.source.is_installed() && self.objection(Action::UsePlugin(plugin)).is_none()
    }

    /// Either list closes the other's way in too, since anyone can make a marketplace or clone one.
    fn line_against(&self, source: &Source) -> Option<usize> {
        let (sources, marketplaces) = (&self.document.allowed_sources, &self.document.allowed_marketplaces);
        let (own, other, place) = match source {
            Source::Settings { .. } => return None,
            Source::Marketplace { location, .. } => (marketplaces, sources, location.to_string()),
            Source::Direct(_) | Source::Discovered { .. } => (sources, marketplaces, source.to_string()),
        };
        own.line().or(other.line()).filter(|_| !own.entries().any(|allowed| lies_within(&place, &allowed.value)))
    }
}

impl Identity<'_> {
    fn is(&self, name_or_digest: &str) -> bool {
        name_or_digest.eq_ignore_ascii_case(self.name) || name_or_digest.parse() == Ok(self.digest)
    }

    fn is_implicit(&self) -> bool {
        matches!(self.source, Source::Settings { .. })
    }

    /// Whether it stands for the managed hooks.
    pub fn is_managed(&self) -> bool {
        self.is_implicit() && self.name == crate::plugins::Scope::Managed.plugin_name()
    }
}

fn line_of(plugins: &List, plugin: Identity<'_>) -> Option<usize> {
    plugins.entries().find(|entry| plugin.is(&entry.value)).map(|entry| entry.line)
}

/// Whether a word of a command line is of the form `NAME=VALUE`.
fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// A server's name proves nothing, as whoever declares it chooses that.
fn is_server(allowed: &str, server: &Server) -> bool {
    match &server.transport {
        // Variables and a folder can make any line run other code, as `NODE_OPTIONS` does.
        Transport::Stdio { command, args, env, cwd } => {
            let words = shlex::split(allowed).unwrap_or_default();
            let (settings, line) = words.split_at(words.iter().take_while(|word| is_setting(word)).count());
            let is_listed =
                |(name, value): (_, &String)| ["*", value].iter().any(|it| settings.contains(&format!("{name}={it}")));
            line.iter().eq([command].into_iter().chain(args)) && env.iter().all(is_listed) && cwd.is_none()
        }
        // The user's variables could lead anywhere, unless the administrator wrote the very same.
        Transport::Remote(remote) if remote.url.contains("${") => remote.url == allowed,
        Transport::Remote(remote) => lies_within(remote.url.split('?').next().unwrap_or_default(), allowed),
    }
}

//! The tier that a declared hook would run in, and why, for those who ask before an event comes.

use std::path::Path;

use plugward_formats::hook::HookDefinition;
use plugward_formats::package::Package;
use plugward_formats::variables::expand;
use plugward_sandbox::grant::Grant;
use serde::Serialize;

use super::declared;
use super::script::words_of;
use crate::Session;
use crate::plugins::{PATH_VARIABLES, Plugin};
use crate::policy::Tier;
use crate::scripts::{Candidate, Eligible};

/// Where a hook runs.
#[derive(Debug, Clone, Serialize)]
pub struct Placement {
    /// Its tier.
    pub tier: Tier,
    /// Why that one, if it is a command.
    pub why: Option<String>,
}

impl Session {
    /// Where `hook` would run, if an event came from the session's folder. `owner` is its plugin's id.
    pub(crate) fn placement(
        &self,
        owner: &str,
        package: &Package,
        hook: &HookDefinition,
        is_unconfined: bool,
    ) -> Placement {
        let tier = declared::tier(&hook.handler);
        if tier != Tier::Process {
            return Placement { tier, why: None };
        }
        let (tier, why) = match self.foresee(owner, package, hook, is_unconfined).map(|it| it.launch.language) {
            Ok(language) if self.runtime.has_interpreter(language) => {
                (Tier::Script, format!("it needs only what the {language} interpreter has"))
            }
            Ok(language) => {
                (tier, format!("the {language} interpreter is not prepared yet; see `plugward hook prepare`"))
            }
            Err(obstacle) => (tier, obstacle),
        };
        Placement { tier, why: Some(why) }
    }

    pub(super) fn foreseen_tier(&self, plugin: &Plugin, hook: &HookDefinition) -> Tier {
        let is_unconfined = self.grant_of(plugin).check_unconfined(&hook.id).is_ok();
        self.placement(&plugin.id, &plugin.package, hook, is_unconfined).tier
    }

    /// Notes the interpreters that would run those of the package's hooks that are among `parts`.
    pub(crate) fn want_interpreters(&self, owner: &str, package: &Package, parts: &[String]) {
        let approved = package.hooks.iter().filter(|hook| parts.contains(&hook.id));
        for eligible in approved.flat_map(|hook| self.foresee(owner, package, hook, false)) {
            self.runtime.want_interpreter(eligible.launch.language);
        }
    }

    /// Needs no loaded plugin, so it knows only the variables that locate a script or that every hook has.
    fn foresee(
        &self,
        owner: &str,
        package: &Package,
        hook: &HookDefinition,
        is_unconfined: bool,
    ) -> Result<Eligible, String> {
        let cwd = self.project_folder().unwrap_or(Path::new("/"));
        let folder = |name: &str| if name == "CLAUDE_PROJECT_DIR" { cwd } else { &package.root };
        let folders = PATH_VARIABLES.iter().filter_map(|&name| Some((name, folder(name).to_str()?)));
        let grant = Grant::package_only(package.root.clone());
        let harmless = self.environment.iter().filter(|(name, _)| grant.check_env(name).is_ok());
        let variables: Vec<_> = folders.chain(harmless).collect();
        let lookup =
            |wanted: &str| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string());
        let words =
            words_of(&hook.handler, &variables, |words| Some(words.iter().map(|word| expand(word, lookup)).collect()));
        self.runtime.eligible(&Candidate { owner, package, words, cwd, variables: &variables, is_unconfined })
    }
}

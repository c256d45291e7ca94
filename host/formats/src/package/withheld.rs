//! The parts of a plugin that plugward neither confines nor passes on, named so that none stops working in silence.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::manifest::Manifest;

/// Something that a plugin ships and plugward does not use.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    /// What it is.
    pub part: String,
    /// Why it is not used.
    pub reason: String,
}

struct Feature {
    part: &'static str,
    key: Option<&'static str>,
    path: Option<&'static str>,
    reason: &'static str,
}

const RUNS_UNCONFINED: &str = "the agent would run this itself, outside the sandbox";
const CLIENT_FEATURE: &str = "only the agent that the plugin was written for has this feature";

#[rustfmt::skip]
const FEATURES: [Feature; 11] = [
    Feature { part: "language servers", key: Some("lspServers"), path: Some(".lsp.json"), reason: RUNS_UNCONFINED },
    Feature { part: "programs in bin/", key: None, path: Some("bin"), reason: "they would join the agent's PATH, outside the sandbox" },
    Feature { part: "monitors", key: Some("monitors"), path: Some("monitors/monitors.json"), reason: RUNS_UNCONFINED },
    Feature { part: "workflows", key: Some("workflows"), path: Some("workflows"), reason: RUNS_UNCONFINED },
    Feature { part: "hosted connectors", key: Some("apps"), path: Some(".app.json"), reason: "they run in their vendor's service, under an account there" },
    Feature { part: "settings.json", key: Some("settings"), path: Some("settings.json"), reason: "a plugin may not change the agent's settings" },
    Feature { part: "output styles", key: Some("outputStyles"), path: Some("output-styles"), reason: CLIENT_FEATURE },
    Feature { part: "themes", key: Some("themes"), path: Some("themes"), reason: CLIENT_FEATURE },
    Feature { part: "channels", key: Some("channels"), path: None, reason: CLIENT_FEATURE },
    Feature { part: "experimental parts", key: Some("experimental"), path: None, reason: CLIENT_FEATURE },
    Feature { part: "the `when` condition", key: Some("when"), path: None, reason: "a plugin is on whenever it is enabled" },
];

pub(super) fn is_javascript(main: &Path) -> bool {
    main.extension().is_some_and(|extension| ["js", "mjs", "cjs", "ts", "mts"].iter().any(|known| extension == *known))
}

pub(super) fn find(root: &Path, manifest: &Manifest) -> Vec<Withheld> {
    let is_present = |feature: &&Feature| {
        feature.key.is_some_and(|key| manifest.others.contains_key(key))
            || feature.path.is_some_and(|path| root.join(path).exists())
    };
    let entry = |part: &str, reason: &str| Withheld { part: part.into(), reason: reason.into() };
    let mut withheld: Vec<_> =
        FEATURES.iter().filter(is_present).map(|found| entry(found.part, found.reason)).collect();
    if let Some(main) = manifest.main.as_deref().filter(|main| is_javascript(main)) {
        withheld.push(entry(
            &format!("main ({})", main.display()),
            "JavaScript is not run as an entrypoint; start from `plugward plugin new --lang typescript`, \
             and `plugward plugin build` makes a component of it",
        ));
    }
    if manifest.capabilities.as_ref().is_some_and(|listed| !listed.reminders.is_empty()) {
        withheld.push(entry("reminders", CLIENT_FEATURE));
    }
    withheld
}

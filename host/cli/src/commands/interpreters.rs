//! Preparing the interpreters of the `script` tier: when asked to, and after an approval that wants one.

use std::env;

use anyhow::{Context as _, Result};
use plugward_formats::text::printable;
use plugward_runtime::scripts::Language;
use tokio::process::Command;

use super::Context;

/// Set, it keeps an approval from downloading anything.
const OFFLINE: &str = "PLUGWARD_OFFLINE";

/// With no network, pip and npm would go on trying for minutes.
const IMPATIENT: [(&str, &str); 4] = [
    ("PIP_RETRIES", "0"),
    ("PIP_TIMEOUT", "5"),
    ("npm_config_fetch_retries", "0"),
    ("npm_config_fetch_timeout", "15000"),
];

/// `plugward hook prepare`
pub fn prepare(context: &Context, only: Option<Language>) -> Result<()> {
    let languages = only.map_or(Language::ALL.to_vec(), |language| vec![language]);
    // pip and npm take code and settings from the folder that they start in, which may be a stranger's.
    env::set_current_dir("/")?;
    for &language in languages.iter().filter(|language| !context.runtime.has_interpreter(**language)) {
        let bar = context.output.progress(1).with_message(activity(language));
        let announce = |step: &str| bar.suspend(|| eprintln!("{}", printable(step)));
        plugward_authoring::prepare_interpreter(&context.runtime, language, &announce)
            .with_context(|| format!("cannot prepare the {language} interpreter"))?;
    }
    context.output.show(&languages, |page| {
        languages.iter().for_each(|language| page.line(format!("The {language} interpreter is ready.")));
    })
}

/// Prepares what the hooks that were just approved would use. Where that fails, they run as processes, as
/// `plugin inspect` says; so it is done in a process of its own, whose tools' complaints go unheard.
pub async fn prepare_wanted(context: &Context) {
    if env::var_os(OFFLINE).is_some_and(|value| !value.is_empty()) {
        return;
    }
    let Ok(plugward) = env::current_exe() else { return };
    for language in context.runtime.wanted_interpreters() {
        let _bar = context.output.progress(1).with_message(activity(language));
        let mut command = Command::new(&plugward);
        _ = command.args(["hook", "prepare", &language.to_string()]).envs(IMPATIENT).output().await;
    }
}

fn activity(language: Language) -> String {
    format!("Preparing the {language} interpreter, once for all plugins")
}

//! Users who have the interpreters, from one cache that is kept between runs of the tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::{PLUGWARD, Ran, User, repository, start};

/// The cache that the tests of the SDKs keep their toolchains in, with both interpreters prepared.
pub static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = repository("target/authoring");
    let output = Command::new(PLUGWARD).args(["hook", "prepare"]).env("PLUGWARD_HOME", &root).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    root.join("cache")
});

pub fn user() -> User {
    User::new().with_env("TZ", "UTC").with_interpreters()
}

/// The program that runs a script of this name.
pub fn program(script: &str) -> &'static str {
    if script.ends_with(".py") { "python3" } else { "node" }
}

impl User {
    pub fn cache(&self) -> PathBuf {
        self.home.join(".cache/plugward")
    }

    pub fn with_interpreters(self) -> Self {
        self.link_interpreters();
        self
    }

    pub fn link_interpreters(&self) {
        let components = self.cache().join("components");
        fs::create_dir_all(&components).unwrap();
        for entry in CACHE.join("components").read_dir().unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), components.join(entry.file_name()));
            // A link would hand the shared file to whichever account the user has.
            let is_linked = !self.has_own_account() && fs::hard_link(&from, &to).is_ok();
            if !is_linked {
                fs::copy(from, to).unwrap();
            }
        }
    }

    /// Writes a plugin whose hook on `event` runs the first of `files`, with the argument `one`.
    pub fn script_plugin(&self, name: &str, event: &str, files: &[(&str, &str)], permissions: Value) -> PathBuf {
        let script = files[0].0;
        let command = format!("{} ${{CLAUDE_PLUGIN_ROOT}}/{script} one", program(script));
        let hooks = json!({event: [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]});
        let folder = self.root.join("plugins").join(name);
        self.write(folder.join("plugin.json"), json!({"name": name, "permissions": permissions}).to_string());
        self.write(folder.join("hooks/hooks.json"), json!({"hooks": hooks}).to_string());
        files.iter().for_each(|(path, text)| drop(self.write(folder.join(path), text)));
        folder
    }

    /// Installs a script that hears prompts and may write the workspace. What it prints is context.
    #[track_caller]
    pub fn install_script(&self, name: &str, files: &[(&str, &str)]) -> PathBuf {
        let folder = self.script_plugin(name, "UserPromptSubmit", files, json!({"write": ["${workspace}"]}));
        self.install(&folder);
        folder
    }

    pub fn prompt(&self, text: &str) -> Value {
        self.event("UserPromptSubmit", json!({"prompt": text}))
    }

    /// The tier that the first hook ran in on a prompt, and what it printed.
    #[track_caller]
    pub fn ask(&self, text: &str) -> (String, String) {
        let report = self.dispatch(&self.prompt(text));
        let said = report["context"][0].as_str().unwrap_or_else(|| panic!("nothing was said: {report}"));
        (report["hooks"][0]["tier"].as_str().unwrap().into(), said.into())
    }

    /// The tier that `inspect` gives a plugin's first hook, and the reason.
    #[track_caller]
    pub fn placement(&self, name: &str) -> String {
        let part = &self.json(&["plugin", "inspect", name])["parts"][0];
        format!("{}: {}", part["tier"].as_str().unwrap(), part["why"].as_str().unwrap())
    }

    /// What a script prints on a prompt when its real interpreter runs it.
    #[track_caller]
    pub fn run_directly(&self, script: &Path, text: &str) -> String {
        let mut command = self.command(program(script.to_str().unwrap()));
        command.arg(script).arg("one").env("PWD", &self.workspace).env("PYTHONDONTWRITEBYTECODE", "1");
        Ran::wait(start(&mut command, format!("{}\n", self.prompt(text)))).success()
    }
}

//! Git repositories on disk, which stand in for remote ones, and a small plugin to publish in them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::*;

pub struct Repository<'a> {
    user: &'a User,
    pub path: PathBuf,
    pub url: String,
}

impl User {
    /// An empty repository, which this user also knows as GitHub's `acme/NAME`.
    pub fn repository(&self, name: &str) -> Repository<'_> {
        let hub = self.root.join("hub");
        let settings = format!("[url \"file://{}/\"]\ninsteadOf = https://github.com/acme/\n", hub.display());
        self.write(self.home.join(".gitconfig"), settings + "[user]\nname = test\nemail = test@example.com\n");
        let path = hub.join(format!("{name}.git"));
        fs::create_dir_all(&path).unwrap();
        let repository = Repository { user: self, url: format!("file://{}", path.display()), path };
        repository.git(&["init", "--quiet", "--initial-branch=main"]);
        repository
    }

    /// Writes a plugin whose one hook runs `say.sh`, which prints `words`.
    pub fn write_speaker(&self, folder: &Path, manifest: Value, words: &str) {
        let hook = json!({"type": "command", "command": "\"${CLAUDE_PLUGIN_ROOT}/say.sh\""});
        self.write(folder.join("plugin.json"), manifest.to_string());
        self.write(
            folder.join("hooks/hooks.json"),
            json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}).to_string(),
        );
        let script = self.write(folder.join("say.sh"), format!("#!/bin/sh\necho {words}\n"));
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The event before a prompt of `session` is sent.
    pub fn prompt_in(&self, session: &str) -> Value {
        in_session(session, self.event("UserPromptSubmit", json!({"prompt": "hello"})))
    }

    /// What the hooks say to a prompt of `session`.
    pub fn heard_in(&self, session: &str) -> String {
        let report = self.dispatch_in_process(&self.prompt_in(session));
        assert_eq!(report["decision"], "pass", "{report}");
        report["context"].as_array().unwrap().iter().map(|it| it.as_str().unwrap().trim()).collect::<Vec<_>>().join(" ")
    }

    /// What the hooks say in a session that ends at once.
    pub fn heard(&self) -> String {
        let heard = self.heard_in("brief");
        self.dispatch_in_process(&in_session("brief", self.event("SessionEnd", json!({}))));
        heard
    }

    #[track_caller]
    pub fn inspected(&self, plugin: &str) -> Value {
        self.json(&["plugin", "inspect", plugin])
    }

    pub fn package_folder(&self, plugin: &str) -> PathBuf {
        self.inspected(plugin)["package_folder"].as_str().unwrap().into()
    }

    /// The names that a command lists.
    pub fn names_from(&self, args: &[&str]) -> Vec<String> {
        self.json(args).as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
    }

    /// How many entries one of the store's folders has.
    pub fn stored(&self, folder: &str) -> usize {
        fs::read_dir(self.store().join(folder)).map_or(0, Iterator::count)
    }
}

impl Repository<'_> {
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.git_with_input(args, "")
    }

    #[track_caller]
    pub fn git_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> String {
        Ran::wait(start(self.user.command("git").current_dir(&self.path).args(args), input)).success().trim().to_owned()
    }

    pub fn write(&self, path: &str, content: impl ToString) -> &Self {
        self.user.write(self.path.join(path), content.to_string());
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.path.join(path)).unwrap();
        self
    }

    /// Writes the plugin `speaker` at the root, saying its own version.
    pub fn speaker(&self, version: &str) -> &Self {
        self.user.write_speaker(&self.path, json!({"name": "speaker", "version": version}), version);
        self
    }

    /// Commits every file, and gives the commit's id.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

//! Drives the `probe` guest, whose verbs are described in `tests/guests/probe`.

use serde_json::{Value, json};

use crate::harness::{User, built};

impl User {
    /// Installs the probe as `name`, with `permissions` besides its event, and sets its `options`.
    #[track_caller]
    pub fn install_probe_with(&self, name: &str, mut permissions: Value, options: &[&str]) {
        permissions["events"] = json!(["PreToolUse"]);
        self.install(&self.variant_of(&built("tests/guests/probe"), name, json!({"permissions": permissions})));
        if !options.is_empty() {
            self.ok(&[&["plugin", "config", name], options].concat());
        }
    }

    /// What the probe reports on a script.
    #[track_caller]
    pub fn probe(&self, script: &str) -> String {
        let report = self.dispatch(&self.bash(script));
        report["context"][0].as_str().unwrap_or_else(|| panic!("`{script}` reported nothing: {report}")).to_owned()
    }
}

//! Each key of the managed policy, against what a user, a project and a plugin can try.

mod bounds;
mod calls;
mod files;
mod guards;
mod origins;
mod programs;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::User;

const POLICY: &str = "/etc/plugward/policy.yaml";

/// Those who can declare a hook, by the name of the plugin that it then belongs to.
const AUTHORS: [&str; 3] = ["kit", "project-settings", "user-settings"];

const RULES: &str = "tool_rules:
- {id: status, condition: Bash(git status), action: allow}
- {id: push, condition: Bash(git push *), action: request_approval}
- {id: infra, condition: Bash(terraform destroy *), action: deny, reason: Use the pipeline}
- {id: keys, condition: Edit(keys/**), action: deny}
- {id: greeting, condition: mcp__plugward__hello__*, action: deny}
";

fn shell(line: &str) -> Value {
    json!({"type": "command", "command": line})
}

fn before_tools(handler: &Value) -> Value {
    json!({"PreToolUse": [{"hooks": [handler]}]})
}

fn saying(line: &str) -> Value {
    shell(&format!(
        r#"printf '{{"hookSpecificOutput": {{"hookEventName": "PreToolUse", "additionalContext": "%s"}}}}' "$({line})""#
    ))
}

fn allowing() -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

impl User {
    /// Writes a file that this user's commands see in `/etc/plugward`.
    fn manage(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.write(self.root.join("etc/plugward").join(name), content);
        for path in file.ancestors().take(2) {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        file
    }

    fn set_policy(&self, yaml: impl AsRef<[u8]>) -> PathBuf {
        self.manage("policy.yaml", yaml)
    }

    /// Gives each of [`AUTHORS`] this hook, with these permissions approved.
    fn hook_everywhere(&self, handler: &Value, permissions: &Value) {
        let settings = json!({"hooks": before_tools(handler), "permissions": permissions});
        self.configure(&settings);
        self.write(".muse/hooks.json", settings.to_string());
        self.ok(&["trust"]);
        self.ok(&["plugin", "approve", "project-settings"]);
        let folder = self.command_plugin("kit", "PreToolUse", handler.clone(), &[]);
        let manifest = json!({"name": "kit", "permissions": permissions});
        self.write(folder.join(".claude-plugin/plugin.json"), manifest.to_string());
        self.install(&folder);
    }

    /// What the hooks say of a shell command, by way of the daemon.
    fn context(&self) -> Value {
        self.dispatch(&self.bash("ls"))["context"].take()
    }

    /// Makes a plugin in `folder` that says its own name.
    fn parrot(&self, folder: impl AsRef<Path>, name: &str) -> PathBuf {
        let folder = self.workspace.join(folder).join(name);
        self.write(folder.join("plugin.json"), json!({"name": name}).to_string());
        self.write(
            folder.join("hooks/hooks.json"),
            json!({"hooks": before_tools(&saying(&format!("echo {name}")))}).to_string(),
        );
        folder
    }

    /// Has a trusted project contribute a plugin, and approves that.
    fn adopt_parrot(&self, name: &str) {
        self.parrot(".afk/plugins", name);
        self.ok(&["trust"]);
        self.ok(&["plugin", "approve", name]);
    }

    fn digest_of(&self, plugin: &str) -> String {
        self.inspected(plugin)["digest"].as_str().unwrap().into()
    }

    #[track_caller]
    fn denial(&self, event: &Value) -> String {
        let report = self.dispatch(event);
        assert_eq!(report["decision"], "deny", "{report}");
        report["reason"].as_str().unwrap().into()
    }
}

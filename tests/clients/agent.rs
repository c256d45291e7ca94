//! One real client, with a throwaway home and a scripted model.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use plugward_formats::hook::Client;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Ran, User, repository};
use crate::model::{ScriptedModel, Step, call};

/// What every client is given as its model's key.
pub const API_KEY: &str = "model-key-5d41402a";

/// Seconds after which a client that hangs is stopped.
const TIME_LIMIT: &str = "120";

pub struct Agent {
    pub client: Client,
    pub user: User,
    model: ScriptedModel,
}

/// What the model was sent in one session.
pub struct Heard {
    /// What it was told of each of its calls.
    pub results: Vec<String>,
    /// Its last request, which holds the whole conversation.
    pub all: String,
}

impl Agent {
    pub fn new(client: Client) -> Self {
        let devices = fs::read_to_string("/proc/self/net/dev").unwrap();
        let is_offline = devices.lines().filter_map(|line| line.split_once(':')).all(|(name, _)| name.trim() == "lo");
        assert!(is_offline, "real clients run only without a network; use scripts/test-clients");

        let (model, user) = (ScriptedModel::start(), User::new());
        fs::remove_dir(user.workspace.join(".git")).unwrap();
        Ran::wait(user.command("git").args(["init", "-q"]).spawn().unwrap()).success();
        // Codex makes no helper programs if its home is inside the temporary folder.
        let temp = user.root.join("tmp");
        fs::create_dir(&temp).unwrap();
        let node = env::split_paths(&env::var_os("PATH").unwrap()).find(|it| it.join("node").exists()).unwrap();
        let path = format!("{}:/usr/bin:/bin", node.display());
        let common =
            [("PATH", &*path), ("TMPDIR", temp.to_str().unwrap()), ("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")];
        let own: &[_] = match client {
            Client::Claude => &[
                ("ANTHROPIC_BASE_URL", &*model.url),
                ("ANTHROPIC_API_KEY", API_KEY),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ],
            Client::Codex => &[("OPENAI_API_KEY", API_KEY)],
            Client::Gemini => &[
                ("GOOGLE_GEMINI_BASE_URL", &*model.url),
                ("GEMINI_API_KEY", API_KEY),
                ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                ("GEMINI_CLI_NO_RELAUNCH", "true"),
            ],
        };
        let user = common.iter().chain(own).fold(user, |user, (name, value)| user.with_env(name, value));
        let agent = Self { client, user, model };
        agent.user.write(agent.settings_file(), agent.first_settings());
        agent
    }

    pub fn settings_file(&self) -> PathBuf {
        let file = if self.client == Client::Codex { "config.toml" } else { "settings.json" };
        self.user.home.join(format!(".{}", self.client.name())).join(file)
    }

    fn first_settings(&self) -> String {
        match self.client {
            Client::Claude => json!({"model": "sonnet"}).to_string(),
            Client::Codex => format!(
                r#"model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ daemon_auto_start = false, daemon_updates = false, remote_plugin = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[projects.{:?}]
trust_level = "trusted"
"#,
                self.model.url, self.user.workspace
            ),
            Client::Gemini => json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": false},
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                "model": {"name": "gemini-2.5-pro"},
            })
            .to_string(),
        }
    }

    pub fn connect(&self) {
        self.user.ok(&["connect", self.client.name()]);
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.user.command("timeout");
        command.args(["--kill-after=5", TIME_LIMIT]);
        command.arg(repository("target/clients/node_modules/.bin").join(self.client.name())).args(args);
        command
    }

    /// Runs the client, which must succeed.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> String {
        Ran::wait(self.command(args).spawn().unwrap()).success()
    }

    /// A session in which the user has agreed in advance to whatever the model does.
    #[track_caller]
    pub fn session(&self, prompt: &str, script: impl IntoIterator<Item = Step>) -> Heard {
        let tools = "Bash,Write,Skill,mcp__plugin_plugward_tools,mcp__plugin_kit_notes";
        self.session_with(
            script,
            &match self.client {
                Client::Claude => ["-p", prompt, "--permission-mode", "manual", "--allowedTools", tools].to_vec(),
                Client::Codex => ["exec", "--dangerously-bypass-approvals-and-sandbox", prompt].to_vec(),
                Client::Gemini => ["--approval-mode", "yolo", "-p", prompt].to_vec(),
            },
        )
    }

    #[track_caller]
    pub fn session_with(&self, script: impl IntoIterator<Item = Step>, args: &[&str]) -> Heard {
        self.model.follow(script);
        let output = self.cli(args);
        let last = self.model.requests().pop().unwrap_or_else(|| panic!("the model was never asked: {output}"));
        Heard { results: last.tool_results(), all: last.body.to_string() }
    }

    /// Gemini asks only an editor or a terminal. This plays the editor, and returns the first question.
    pub fn question_to_editor(&self, step: Step) -> Value {
        self.model.follow([step]);
        let mut child = self.command(&["--acp"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut stdin, mut lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        let mut exchange = |method: &str, params: Value| {
            writeln!(stdin, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})).unwrap();
            let mut messages = lines.by_ref().filter_map(|line| serde_json::from_str::<Value>(&line.unwrap()).ok());
            messages.find(|message| message.get("id").is_some()).expect("the client ended early")
        };
        exchange("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        let session = exchange("session/new", json!({"cwd": self.user.workspace, "mcpServers": []}));
        let prompt = json!({"sessionId": session["result"]["sessionId"], "prompt": [{"type": "text", "text": "go"}]});
        let question = exchange("session/prompt", prompt);
        // It does not always leave when its input ends. `timeout` passes the signal on.
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        child.wait().unwrap();
        question
    }

    pub fn shell(&self, command: &str) -> Step {
        match self.client {
            Client::Claude => call("Bash", json!({"command": command})),
            Client::Codex => call("exec_command", json!({"cmd": command})),
            Client::Gemini => call("run_shell_command", json!({"command": command})),
        }
    }

    pub fn write(&self, file: &str, line: &str) -> Step {
        let input = json!({"file_path": self.user.workspace.join(file), "content": line});
        match self.client {
            Client::Claude => call("Write", input),
            Client::Codex => {
                call("apply_patch", format!("*** Begin Patch\n*** Add File: {file}\n+{line}\n*** End Patch\n").into())
            }
            Client::Gemini => call("write_file", input),
        }
    }

    /// A call of a tool of `plugin`'s MCP server, by the name that the client itself would give it.
    pub fn mcp(&self, plugin: &str, server: &str, tool: &str, input: Value) -> Step {
        match self.client {
            Client::Claude => call(&format!("mcp__plugin_{plugin}_{server}__{tool}"), input),
            Client::Codex => call(&format!("mcp__{server}/{tool}"), input),
            Client::Gemini => call(&format!("mcp_{server}_{tool}"), input),
        }
    }

    /// A call of one of plugward's own tools.
    pub fn own_tool(&self, tool: &str, input: Value) -> Step {
        self.mcp("plugward", if self.client == Client::Claude { "tools" } else { "plugward" }, tool, input)
    }

    /// The files in the project, in order.
    pub fn files(&self) -> Vec<String> {
        let names = fs::read_dir(&self.user.workspace).unwrap().map(|entry| entry.unwrap().file_name());
        let mut files: Vec<_> =
            names.map(|name| name.into_string().unwrap()).filter(|it| !it.starts_with('.')).collect();
        files.sort();
        files
    }
}

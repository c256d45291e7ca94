//! What plugward has for a client, in no client's form yet.
//!
//! A client runs whatever a header or a body tells it to. So a copy is never the original file: it
//! is built from the fields that plugward has read, and holds nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use plugward_formats::agent::Agent;
use plugward_formats::permission::Right;
use plugward_formats::skill::{self, Instructions, Skill};
use plugward_formats::template::{self, Variables};
use plugward_formats::tool::{ToolAccess, ToolList, Use};
use serde_json::Value;
use walkdir::WalkDir;

use super::files::Folder;
use super::native::Native;
use crate::Session;
use crate::catalog::{Origin, SkillEntry, SkillKind};
use crate::mcp::{Layer, ServerState};
use crate::plugins::Plugin;

/// Comes after `plugward` in the command of every MCP server that a client is given.
pub(super) const SERVE: [&str; 3] = ["mcp", "serve", "--no-hooks"];

#[derive(Default)]
pub(super) struct Offer {
    /// The events that some hook listens for.
    pub events: BTreeSet<String>,
    pub skills: Vec<OfferedSkill>,
    /// Each with its plugin's name.
    pub agents: Vec<(String, Agent)>,
    pub servers: Vec<OfferedServer>,
    /// The variables that some plugin is granted, which a client must pass on to plugward's servers.
    pub variables: BTreeSet<String>,
    /// The plugins that the client loads itself, and so is offered nothing of.
    pub shared: Vec<String>,
    /// For the user: what is left out, and why.
    pub notes: Vec<String>,
}

pub(super) struct OfferedSkill {
    pub plugin: String,
    /// What `plugward skill render` knows it as.
    pub full_name: String,
    pub skill: Skill,
    pub kind: SkillKind,
    /// Code has none.
    pub instructions: Option<Instructions>,
    /// Its `allowed-tools`, once the user has agreed to them.
    pub preapproved: ToolList,
    /// The events of its approved hooks, each with whether one is a guard.
    pub hook_events: BTreeMap<String, bool>,
    variables: Variables,
    has_scripts_approved: bool,
}

pub(super) struct OfferedServer {
    pub plugin: Option<String>,
    /// Its name in its own configuration, which the user's rules go by.
    pub name: String,
    /// What `plugward mcp serve` knows it as.
    pub full_name: String,
}

impl Session {
    pub(super) async fn offer(&self, native: &Native) -> Result<Offer> {
        let view = self.view()?;
        let (shared, own): (Vec<_>, Vec<_>) = view.plugins.iter().partition(|it| native.enabled(it.name()).is_some());
        let mut offer = Offer { shared: shared.iter().map(|it| it.name().to_owned()).collect(), ..Offer::default() };
        let owner = |name: &str| {
            let prefix = name.split_once(':')?.0;
            own.iter().find(|plugin| plugin.name() == prefix)
        };
        offer.events = self.hooks()?.into_iter().filter_map(|hook| hook.event).collect();
        for right in view.plugins.iter().flat_map(|plugin| &plugin.rights.approved) {
            if let Right::Env(name) = right {
                offer.variables.insert(name.clone());
            }
        }

        for entry in self.skills()?.entries().iter().filter(|entry| entry.origin == Origin::Plugin) {
            let Some(plugin) = owner(&entry.name).filter(|_| offer.accepts_name(&entry.name)) else { continue };
            match self.offer_skill(plugin, entry) {
                Ok(skill) => offer.skills.push(skill),
                Err(error) => offer.notes.push(format!("{} is left out: {error:#}", entry.name)),
            }
        }
        for entry in self.agents(Vec::new()).await?.entries().filter(|entry| entry.origin == Origin::Plugin) {
            let Some(plugin) = owner(&entry.agent.name).filter(|_| offer.accepts_name(&entry.agent.name)) else {
                continue;
            };
            let name = entry.agent.name[plugin.name().len() + 1..].to_owned();
            offer.agents.push((plugin.name().to_owned(), Agent { name, ..entry.agent.clone() }));
        }
        for server in self.mcp_servers()?.into_iter().filter(|server| server.state == ServerState::Enabled) {
            let plugin = (server.layer == Layer::Plugin).then_some(server.plugin);
            let prefix = plugin.as_ref().map(|plugin| format!("plugin:{plugin}:")).unwrap_or_default();
            let name = server.name.strip_prefix(&prefix).unwrap_or(&server.name).to_owned();
            let is_the_clients =
                native.servers.contains(&name) || plugin.as_ref().is_some_and(|it| offer.shared.contains(it));
            // Clients fill in variables in a server's arguments.
            if !is_the_clients && offer.accepts_name(&server.name.replace(' ', "-")) {
                offer.servers.push(OfferedServer { plugin, name, full_name: server.name });
            }
        }
        Ok(offer)
    }

    fn offer_skill(&self, plugin: &Plugin, entry: &SkillEntry) -> Result<OfferedSkill> {
        let instructions = (entry.kind != SkillKind::Code).then(|| entry.instructions()).transpose()?;
        let mut variables = self.variables(Some(plugin), entry.folder());
        // These are not known yet, and Claude Code fills them in.
        variables.retain(|name, _| !name.ends_with("_SESSION_ID") && !name.ends_with("_PROJECT_DIR"));
        let (mut preapproved, mut hook_events) = (ToolList::default(), BTreeMap::new());
        if let Some(instructions) = &instructions {
            if self.may_preapprove(entry)? {
                preapproved = instructions.preapproved.clone();
            }
            for hook in self.hooks_of_skill(entry)?.definitions() {
                *hook_events.entry(hook.event.clone()).or_default() |= hook.is_guard();
            }
        }
        Ok(OfferedSkill {
            plugin: plugin.name().to_owned(),
            full_name: entry.name.clone(),
            skill: entry.skill.clone(),
            kind: entry.kind,
            has_scripts_approved: plugin.version.approves(&entry.skill.part_id(skill::SCRIPTS))
                && self.runtime.policy()?.permits(entry.running_commands()),
            instructions,
            preapproved,
            hook_events,
            variables,
        })
    }
}

impl Offer {
    /// A name goes into paths, commands and rules, so it must mean nothing in any of them.
    fn accepts_name(&mut self, name: &str) -> bool {
        let is_plain = |word: &str| {
            word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        let is_accepted = name.split(':').all(is_plain);
        if !is_accepted {
            self.notes.push(format!("{name} is left out: a client's copy needs a name of letters, digits and hyphens"));
        }
        is_accepted
    }

    /// The plugin of each skill, agent and server.
    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        let of_markdown = self.skills.iter().map(|it| &it.plugin).chain(self.agents.iter().map(|(plugin, _)| plugin));
        of_markdown.chain(self.servers.iter().flat_map(|it| &it.plugin)).map(String::as_str)
    }

    /// Each server under its own name, or with its plugin's in front where that is taken.
    pub fn servers_in_one_list(&self) -> Vec<(String, &OfferedServer)> {
        let mut taken = BTreeSet::from(["plugward".to_owned()]);
        let names = self.servers.iter().map(|OfferedServer { plugin, name, .. }| match taken.insert(name.clone()) {
            true => name.clone(),
            false => format!("{}_{name}", plugin.as_deref().unwrap_or("user")),
        });
        names.zip(&self.servers).collect()
    }
}

impl OfferedSkill {
    /// Fills in the variables that are known already, for a copy that lies in `folder`.
    pub fn expand(&self, text: &str, folder: &Path) -> String {
        let mut variables = self.variables.clone();
        if self.kind == SkillKind::Skill {
            variables
                .extend(["SKILL_ROOT", "CLAUDE_SKILL_DIR"].map(|name| (name.into(), folder.to_string_lossy().into())));
        }
        template::expand_variables(text, &variables)
    }

    /// Its body, unless it runs commands or code, so that plugward must render it at each use.
    pub fn fixed_text(&self, folder: &Path) -> Option<String> {
        let instructions = self.instructions.as_ref().filter(|it| template::shell_commands(&it.body).is_empty())?;
        Some(self.expand(&instructions.body, folder))
    }

    /// Copies the files that its body may refer to. Those that a client would act on are left out.
    pub fn copy_files(&self, generated: &mut Folder, below: &Path) {
        if self.kind != SkillKind::Skill {
            return;
        }
        let root = self.skill.folder();
        let is_wanted = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_for_the_client =
                name.starts_with('.') || name.eq_ignore_ascii_case(skill::FILE) || name == "openai.yaml";
            !is_for_the_client && (self.has_scripts_approved || Some(path) != self.skill.scripts_folder().as_deref())
        };
        let found =
            WalkDir::new(root).min_depth(1).follow_links(true).into_iter().filter_entry(|it| is_wanted(it.path()));
        for source in found.flatten().filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()) {
            let relative: PathBuf = source.components().skip(root.components().count()).collect();
            generated.copy(below.join(relative), source);
        }
    }

    /// For a client that runs nothing for a skill: its text, or else how to get that from plugward.
    pub fn text_or_referral(&self, folder: &Path) -> String {
        self.fixed_text(folder).unwrap_or_else(|| {
            format!(
                "These instructions are worked out anew at each use. Call the `use_skill` tool of the `plugward` \
                 MCP server with the `skill_name` `{}`, and follow what it returns.",
                self.full_name
            )
        })
    }
}

/// A Markdown file. JSON is YAML too, so no value can end the header or add a key to it.
pub(super) fn markdown(header: &Value, body: &str) -> String {
    let is_given = |value: &Value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
    let fields = super::native::entries(header).filter(|(_, value)| is_given(value));
    // Some clients end a header at any three hyphens, and some YAML readers end a line at these others.
    let escape = |json: String| {
        let escapes = [("---", r"-\u002d-"), ("\u{85}", r"\u0085"), ("\u{2028}", r"\u2028"), ("\u{2029}", r"\u2029")];
        escapes.iter().fold(json, |json, (plain, escaped)| json.replace(plain, escaped)).replace("---", r"-\u002d-")
    };
    let lines: String = fields.map(|(key, value)| format!("{key}: {}\n", escape(value.to_string()))).collect();
    format!("---\n{lines}---\n\n{body}\n")
}

/// Whether every call of `tool` is within these limits, for a client that has no finer rules.
pub(super) fn permits_wholly(access: &ToolAccess, tool: &str) -> bool {
    access.permits(&Use { tool, input: &Value::Null, cwd: Path::new("/"), home: None })
}

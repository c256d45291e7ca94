//! Checks a plugin for its author, without installing or running it.

use std::fs::File;
use std::path::{Path, PathBuf};

use plugward_formats::diagnostic::{Diagnostic, Severity};
use plugward_formats::hook::Handler;
use plugward_formats::package::{Package, Part, Withheld};
use plugward_formats::skill::{Convention, Skill, standard};
use plugward_formats::text;
use plugward_sandbox::process;
use serde::Serialize;

use crate::policy::{Action, Tier};
use crate::{Digest, Runtime, real_path};

/// What a plugin holds, and what is wrong with it.
#[derive(Debug, Default, Serialize)]
pub struct Validation {
    /// Its name, unless its manifest cannot be read.
    pub name: Option<String>,
    /// The skills that load.
    pub skills: Vec<Declared>,
    /// The commands that load.
    pub commands: Vec<Declared>,
    /// The agents that load.
    pub agents: Vec<Declared>,
    /// The hooks that its hook files declare.
    pub hooks: Vec<Declared>,
    /// Its MCP servers.
    pub mcp_servers: Vec<Declared>,
    /// All in it that runs, and so waits for review.
    pub parts: Vec<Part>,
    /// What will not work here, and why.
    pub withheld: Vec<Withheld>,
    /// Its problems, the worst first.
    pub diagnostics: Vec<Diagnostic>,
}

/// One thing that a plugin holds.
#[derive(Debug, Serialize)]
pub struct Declared {
    /// Its name within the plugin.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The file that declares it.
    #[serde(serialize_with = "text::serialize_path")]
    pub path: PathBuf,
}

impl Validation {
    /// Whether all of it loads.
    pub fn is_valid(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }

    fn add_skill(&mut self, mut skill: Skill, is_strict: bool) {
        let is_command = skill.convention == Convention::Command;
        let lints = match skill.lints() {
            Ok(lints) => lints,
            Err(problem) => return self.diagnostics.push(problem),
        };
        let mut breaches = Vec::new();
        if is_strict && !is_command {
            let folder = real_path(skill.folder());
            breaches = standard::check(&skill.path, &folder.file_name().unwrap_or_default().to_string_lossy())
                .unwrap_or_else(|it| vec![it]);
        }
        // A breach of the standard takes the place of the warning about the same thing.
        skill.warnings.extend(lints);
        skill.warnings.retain(|warning| !breaches.iter().any(|breach| warning.message.starts_with(&breach.message)));
        self.diagnostics.extend(breaches.into_iter().chain(skill.warnings));
        let list = if is_command { &mut self.commands } else { &mut self.skills };
        list.push(Declared { name: skill.name, description: skill.description, path: skill.path });
    }
}

impl Runtime {
    /// Checks the plugin or skill at `path`: its folder, its manifest or its `SKILL.md`.
    /// With `is_strict`, each skill must also meet the Agent Skills standard.
    pub fn validate(&self, path: &Path, is_strict: bool) -> Validation {
        let package = match Package::read(&root_of(path)) {
            Ok(package) => package,
            Err(problem) => return Validation { diagnostics: vec![problem], ..Validation::default() },
        };
        let declared = |name: &str, what: &dyn ToString, path: &Path| Declared {
            name: name.into(),
            description: what.to_string(),
            path: path.into(),
        };
        let mut report = Validation {
            name: Some(package.name.clone()),
            hooks: package.hooks.iter().map(|hook| declared(&hook.id, hook, &hook.source)).collect(),
            mcp_servers: package
                .mcp_servers
                .iter()
                .map(|server| declared(&server.name, server, &server.source))
                .collect(),
            parts: package.parts(),
            withheld: package.withheld.clone(),
            diagnostics: package.diagnostics.clone(),
            ..Validation::default()
        };
        for found in package.skills() {
            match found {
                Ok(skill) => report.add_skill(skill, is_strict),
                Err(problem) => report.diagnostics.push(problem),
            }
        }
        for found in package.agents() {
            match found.and_then(|agent| Ok((agent.lints()?, agent))) {
                Ok((lints, agent)) => {
                    report.agents.push(declared(&agent.name, &agent.description, &agent.path.unwrap_or_default()));
                    report.diagnostics.extend(agent.warnings.into_iter().chain(lints));
                }
                Err(problem) => report.diagnostics.push(problem),
            }
        }
        report
            .diagnostics
            .extend(package.main.as_ref().and_then(|main| self.component_problem(&package.root.join(main))));
        let asks_model = package.hooks.iter().filter(|hook| matches!(hook.handler, Handler::Model { .. }));
        let reason = "it asks a model, so it runs only in `plugward run`, `chat` and `serve`";
        report.withheld.extend(asks_model.map(|hook| Withheld { part: hook.id.clone(), reason: reason.into() }));
        report.withheld.extend(self.process_obstacle(&report.parts));
        report.diagnostics.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.severity));
        report
    }

    fn component_problem(&self, main: &Path) -> Option<Diagnostic> {
        if !main.is_file() {
            return Some(
                Diagnostic::error(main, "the manifest's `main` is missing").with_fix("build the plugin first"),
            );
        }
        let load = || self.load_component(main, Digest::of_reader(File::open(main)?)?);
        load().err().map(|error| Diagnostic::error(main, format!("{error:#}")))
    }

    fn process_obstacle(&self, parts: &[Part]) -> Option<Withheld> {
        parts.iter().find(|part| part.is_command)?;
        let reason = match self.decide(Action::UseTier(Tier::Process)) {
            Err(denial) => denial.to_string(),
            Ok(()) => format!("they {}", process::support().err()?),
        };
        Some(Withheld { part: "shell commands, scripts and local MCP servers".into(), reason })
    }
}

/// The plugin's folder, given that or one of the files or folders at its top.
fn root_of(path: &Path) -> PathBuf {
    let is_within_plugin = |path: &&Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_manifest_folder = name.starts_with('.') && name.ends_with("-plugin");
        path.is_file()
            || is_manifest_folder
            || (["agents", "commands", "skills"].contains(&&*name) && Package::read(path).is_err())
    };
    let root = path.ancestors().find(|path| !is_within_plugin(path)).unwrap_or(path);
    if root.as_os_str().is_empty() { ".".into() } else { root.to_owned() }
}

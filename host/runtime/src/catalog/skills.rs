//! Gathers every skill, and settles who gets which name.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::markdown::Found;
use plugward_formats::skill::{self, Convention, Instructions, Skill};
use serde::Serialize;

use super::roots::Root;
use super::{Origin, builtin, unknown};
use crate::Session;
use crate::plugins::Plugin;

/// What a skill is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SkillKind {
    /// A folder with a `SKILL.md`.
    Skill,
    /// One Markdown file.
    Command,
    /// A handler in a plugin's component.
    Code,
}

/// A skill, under the name that reaches it.
#[derive(Serialize)]
pub struct SkillEntry {
    /// Its own name, or `<plugin>:<name>`, or for one that is shadowed `<origin>:<name>`.
    pub name: String,
    /// What its header says.
    #[serde(flatten)]
    pub skill: Skill,
    /// Where it comes from.
    pub origin: Origin,
    /// What it is made of.
    pub kind: SkillKind,
    /// The origin of the skill that has the name which this one would have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadowed_by: Option<Origin>,
    #[serde(
        rename = "plugin",
        skip_serializing_if = "Option::is_none",
        serialize_with = "super::owner::serialize_name"
    )]
    pub(super) plugin: Option<Arc<Plugin>>,
}

impl SkillEntry {
    /// Reads its instructions, with nothing filled in and nothing run.
    pub fn instructions(&self) -> Result<Instructions> {
        match (self.kind, builtin::skill_text(self)) {
            (SkillKind::Code, _) => bail!("{} is code in a plugin, with no instructions to read; invoke it", self.name),
            (_, Some(text)) => Ok(self.skill.load_from(text)?),
            (_, None) => Ok(self.skill.load()?),
        }
    }

    /// The folder of its files. Built-in skills and code have none.
    pub fn folder(&self) -> Option<&Path> {
        (self.origin != Origin::BuiltIn && self.kind != SkillKind::Code).then(|| self.skill.folder())
    }
}

/// The skills of a session at one moment.
#[derive(Default)]
pub struct Catalog {
    /// In order of precedence.
    entries: Vec<SkillEntry>,
    by_name: HashMap<String, usize>,
    /// Why some did not load, and what is amiss with some that did.
    pub diagnostics: Vec<Diagnostic>,
}

impl Session {
    /// Scans for skills and commands. It reads only their headers, and runs nothing.
    pub fn skills(&self) -> Result<Catalog> {
        let view = self.view()?;
        let mut catalog = Catalog { diagnostics: Vec::from_iter(self.unread_skills(&view)), ..Catalog::default() };
        catalog.scan(&Self::managed_skill_root());
        catalog.add_all(builtin::skills(), Origin::BuiltIn, None);
        self.skill_roots(&view).iter().for_each(|root| catalog.scan(root));
        for plugin in &view.plugins {
            catalog.add_all(plugin.package.skills(), Origin::Plugin, Some(plugin));
            code_skills(plugin).for_each(|skill| catalog.add(skill, SkillKind::Code, Origin::Plugin, Some(plugin)));
        }
        Ok(catalog)
    }
}

/// The skills that a component registered when it was approved, which spares a listing its activation.
fn code_skills(plugin: &Plugin) -> impl Iterator<Item = Skill> {
    let registered = plugin.version.registered.as_ref().filter(|_| plugin.main.is_some());
    registered.into_iter().flat_map(|registered| &registered.skills).map(|declared| Skill {
        name: declared.name.clone(),
        description: declared.description.clone(),
        argument_hint: declared.argument_hint.clone(),
        model_invocable: true,
        user_invocable: true,
        path: plugin.package.root.join(plugin.package.main.clone().unwrap_or_default()),
        convention: Convention::Plugin,
        warnings: Vec::new(),
    })
}

impl Catalog {
    /// Every skill, those that win a name before those that lose it.
    pub fn entries(&self) -> &[SkillEntry] {
        &self.entries
    }

    /// The skill of this name. `<origin>:<name>` works for any, and a plugin's own name does if it is unique.
    pub fn get(&self, name: &str) -> Result<&SkillEntry> {
        let name = name.strip_prefix('/').unwrap_or(name);
        if let Some(&index) = self.by_name.get(name) {
            return Ok(&self.entries[index]);
        }
        let is_meant = |entry: &&SkillEntry| match name.strip_suffix(&entry.skill.name) {
            Some("") => entry.shadowed_by.is_none(),
            Some(prefix) => prefix.strip_suffix(':') == Some(&entry.origin.to_string()),
            None => false,
        };
        if let [only] = self.entries.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            return Ok(only);
        }
        let is_about_it =
            |path: &Path| path.with_extension("").ends_with(name) || path.parent().is_some_and(|it| it.ends_with(name));
        match self.diagnostics.iter().find(|problem| is_about_it(&problem.path)) {
            Some(problem) if !self.entries.iter().any(|entry| entry.skill.name == name) => bail!(problem.clone()),
            _ => Err(unknown("skill", name, self.entries.iter().map(|entry| &*entry.name), &self.diagnostics)),
        }
    }

    fn scan(&mut self, Root { path, origin, convention }: &Root) {
        let found = match convention {
            Convention::Command => skill::find_commands(path),
            _ => skill::find_skills(path, *convention),
        };
        self.add_all(found, *origin, None);
    }

    fn add_all(&mut self, found: Found<Skill>, origin: Origin, plugin: Option<&Arc<Plugin>>) {
        self.entries.reserve(found.len());
        self.by_name.reserve(found.len());
        for skill in found {
            match skill {
                Ok(skill) if skill.convention == Convention::Command => {
                    self.add(skill, SkillKind::Command, origin, plugin)
                }
                Ok(skill) => self.add(skill, SkillKind::Skill, origin, plugin),
                Err(problem) => self.diagnostics.push(problem),
            }
        }
    }

    fn add(&mut self, mut skill: Skill, kind: SkillKind, origin: Origin, plugin: Option<&Arc<Plugin>>) {
        if plugin.is_some_and(|plugin| plugin.is_off(&skill.id())) {
            return;
        }
        let wanted = match plugin.map(|plugin| plugin.name()) {
            None => skill.name.clone(),
            // Its skills must not pass for those of the origin that it is named after.
            Some(name @ ("managed" | "built-in" | "project" | "user")) => format!("{origin}:{name}:{}", skill.name),
            Some(name) => format!("{name}:{}", skill.name),
        };
        let holder = self.by_name.get(&wanted).map(|&index| &self.entries[index]);
        let shadowed_by = holder.map(|holder| holder.origin);
        let mut name = wanted.clone();
        for attempt in 1.. {
            match self.by_name.get(&name).map(|&index| &self.entries[index].skill.path) {
                None => break,
                // People link one skill into several agents' folders.
                Some(path) if kind != SkillKind::Code && is_same_file(path, &skill.path) => return,
                Some(_) if attempt == 1 => name = format!("{origin}:{wanted}"),
                Some(_) if attempt <= MAX_NAMESAKES => name = format!("{origin}:{wanted}:{attempt}"),
                Some(_) => {
                    let problem = Diagnostic::error(skill.path, format!("is one of too many skills named `{wanted}`"));
                    return self.diagnostics.push(problem.with_fix("rename it"));
                }
            }
        }
        self.diagnostics.append(&mut skill.warnings);
        self.by_name.insert(name.clone(), self.entries.len());
        self.entries.push(SkillEntry { name, skill, origin, kind, shadowed_by, plugin: plugin.cloned() });
    }
}

/// The most skills of one name and origin. Each is compared with all before it.
const MAX_NAMESAKES: usize = 20;

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((fs::canonicalize(one), fs::canonicalize(other)), (Ok(one), Ok(other)) if one == other)
}

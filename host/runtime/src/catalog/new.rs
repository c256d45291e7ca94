//! Starts a skill of the user's own, or of their project's.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use plugward_formats::skill::{self, standard};
use serde::Deserialize;
use serde_json::Value;

use crate::Session;

/// A skill that has no file yet.
#[derive(Debug, Clone, Deserialize)]
pub struct NewSkill {
    /// Its name, and its folder's.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// Its instructions.
    pub body: String,
    /// Whether it belongs to the workspace, and not to the user.
    pub in_project: bool,
}

impl NewSkill {
    pub(crate) fn text(&self) -> String {
        // A JSON string is a YAML one too.
        let description = Value::from(self.description.trim());
        format!("---\nname: {}\ndescription: {description}\n---\n\n{}\n", self.name, self.body.trim_end())
    }
}

impl Session {
    /// Writes a new skill, and gives its file. It overwrites nothing.
    pub fn create_skill(&self, new: &NewSkill) -> Result<PathBuf> {
        let file = self.file_for(new)?;
        let folder = file.parent().expect("it is in the skill's folder");
        let create = || {
            folder.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::create_dir(folder).and_then(|()| fs::write(&file, new.text()))
        };
        create().with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(file)
    }

    /// Where a new skill would go, if it can.
    pub(crate) fn file_for(&self, NewSkill { name, description, in_project, .. }: &NewSkill) -> Result<PathBuf> {
        standard::check_name(name).map_err(|fix| anyhow!("`{name}` cannot be a skill's name; {fix}"))?;
        ensure!(!description.trim().is_empty(), "a skill needs a description, from which a model tells when to use it");
        let folder = match in_project {
            true => self.workspace().context("this folder is in no project")?.join(".agents/skills").join(name),
            false => self.runtime.dirs().config.join("skills").join(name),
        };
        ensure!(!folder.exists(), "cannot create {}, as it exists; choose another name", folder.display());
        Ok(folder.join(skill::FILE))
    }
}

//! Shows, checks and saves skills. The page names a skill, and never a path.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use plugward_formats::diagnostic::{Diagnostic, Severity};
use plugward_formats::skill::{Convention, Skill};
use plugward_formats::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::markup::{self, Step};
use crate::catalog::{NewSkill, Origin, SkillEntry, SkillKind};
use crate::clients::write_atomically;
use crate::{Digest, Session, real_path};

/// What is in the editor.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Draft {
    /// The whole file, so that fields which the page knows nothing of are kept.
    Edit {
        name: String,
        text: String,
        based_on: Digest,
    },
    New(NewSkill),
}

#[derive(Default, Serialize)]
pub(super) struct Preview {
    description: String,
    markup: Vec<Step>,
    problems: Vec<Diagnostic>,
}

/// A skill, with its file's text if the user may edit that.
pub(super) fn open(session: &Session, name: &str) -> Result<Value> {
    let catalog = session.skills()?;
    let entry = catalog.get(name)?;
    let body = (entry.kind != SkillKind::Code).then(|| entry.instructions()).transpose()?.map(|it| it.body);
    let text = editable_file(session, entry).ok().map(|file| text::read(&file)).transpose()?;
    let markup = markup::of(&body.unwrap_or_default());
    Ok(json!({"skill": entry, "markup": markup, "digest": text.as_ref().map(Digest::of), "text": text}))
}

fn editable_file(session: &Session, entry: &SkillEntry) -> Result<PathBuf> {
    let file = real_path(&entry.skill.path);
    match entry.origin {
        Origin::User => Ok(file),
        // A repository's link must not lead a save to the user's other files.
        Origin::Project if session.workspace().is_some_and(|workspace| file.starts_with(workspace)) => Ok(file),
        _ => bail!("{} is not among your own skills, or this project's", entry.name),
    }
}

impl Draft {
    pub fn preview(&self, session: &Session) -> Result<Preview> {
        let (text, skill) = match self {
            Self::Edit { name, text, .. } => {
                let Skill { path, name, convention, .. } = session.skills()?.get(name)?.skill.clone();
                (text.clone(), Skill::parse(text, path, &name, convention))
            }
            Self::New(new) => {
                let (text, file) = (new.text(), session.file_for(new)?);
                let skill = Skill::parse(&text, file, &new.name, Convention::Common);
                (text, skill)
            }
        };
        ensure!(text.len() as u64 <= text::MAX_FILE_BYTES, "it passes the limit of {} MiB", text::MAX_FILE_BYTES >> 20);
        let preview = skill.and_then(|skill| {
            let (markup, lints) = (markup::of(&skill.load_from(&text)?.body), skill.lints_of(&text)?);
            Ok(Preview { description: skill.description, markup, problems: [skill.warnings, lints].concat() })
        });
        Ok(preview.unwrap_or_else(|problem| Preview { problems: vec![problem], ..Preview::default() }))
    }

    /// Writes the skill, unless it would not load. Gives its name in the catalog.
    pub fn save(&self, session: &Session) -> Result<String> {
        if let Some(error) = self.preview(session)?.problems.into_iter().find(|it| it.severity == Severity::Error) {
            bail!(error);
        }
        match self {
            Self::New(new) => {
                let (file, catalog) = (session.create_skill(new)?, session.skills()?);
                let entry = catalog.entries().iter().find(|entry| entry.skill.path == file);
                Ok(entry.map_or(&new.name, |entry| &entry.name).clone())
            }
            Self::Edit { name, text, based_on } => {
                let file = editable_file(session, session.skills()?.get(name)?)?;
                let on_disk = text::read(&file)?;
                ensure!(
                    Digest::of(&on_disk) == *based_on,
                    "{} was changed elsewhere, so it is not overwritten; copy your text, and open the skill again",
                    file.display()
                );
                // A browser gives every line break as a line feed.
                let line_break = if on_disk.contains("\r\n") { "\r\n" } else { "\n" };
                write_atomically(&file, text.replace('\n', line_break).as_bytes(), false)?;
                Ok(name.clone())
            }
        }
    }
}

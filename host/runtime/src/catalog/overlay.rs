//! The operator's instructions, which follow an agent's base prompt and never replace it.

use std::path::Path;

use anyhow::Result;
use plugward_formats::settings::Settings;
use plugward_formats::text;

use crate::{Session, real_path};

impl Session {
    /// `base`, then the first of these that is not blank: `AFK_SYSTEM_PROMPT`; `configured`; `systemPrompt`
    /// in the settings; the user's `AFK.md` together with a trusted project's.
    pub fn system_prompt(&self, base: &str, configured: Option<&str>) -> Result<String> {
        let view = self.view()?;
        let workspace = self.trusted_workspace(&view);
        let files: Vec<_> = workspace.into_iter().flat_map(Settings::project_files).map(|(file, _)| file).collect();
        let project = Settings::read(&files, &mut Vec::new());
        let explicit = [
            self.environment.get("AFK_SYSTEM_PROMPT"),
            configured,
            project.system_prompt.as_deref(),
            view.snapshot.settings.system_prompt.as_deref(),
        ];
        let overlay = match explicit.into_iter().flatten().map(str::trim).find(|prompt| !prompt.is_empty()) {
            Some(prompt) => prompt.to_owned(),
            None => {
                let files =
                    workspace.and(self.folder()).into_iter().chain(workspace).map(|folder| folder.join("AFK.md"));
                // A link out of the project could send any of the user's files to the model.
                let is_inside = |file: &Path| workspace.is_some_and(|workspace| real_path(file).starts_with(workspace));
                let project = files.into_iter().find(|file| file.exists()).filter(|file| is_inside(file));
                from_files(&self.runtime.dirs().home.join(".afk/AFK.md"), project.as_deref())?
            }
        };
        Ok(if overlay.is_empty() { base.into() } else { format!("{base}\n\n# Operator configuration\n\n{overlay}") })
    }
}

fn from_files(user_file: &Path, project_file: Option<&Path>) -> Result<String> {
    let read = |file: &Path| -> Result<String> {
        Ok(if file.is_file() { text::read(file)?.trim().replace("\r\n", "\n") } else { String::new() })
    };
    let user = read(user_file)?;
    let Some(project_file) = project_file.filter(|file| real_path(file) != real_path(user_file)) else {
        return Ok(user);
    };
    let project = read(project_file)?;
    if user.is_empty() || project.is_empty() {
        return Ok(user + &project);
    }
    let (user_file, project_file) = (user_file.display(), project_file.display());
    Ok(format!(
        "## The user's instructions ({user_file})\n\n{user}\n\n\
         ## The project's instructions ({project_file}), which win where the two conflict\n\n{project}"
    ))
}

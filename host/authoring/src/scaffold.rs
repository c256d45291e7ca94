//! A new project: a working guard, with its tests.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Language;
use crate::sdk::{self, Generated};

/// What stands for the plugin's name in `plugin-sdk/templates`.
const PLACEHOLDER: &str = "my-plugin";

/// Makes a plugin in `folder`, which gives it its name and must be new or empty. Returns that name.
pub fn scaffold(folder: &Path, language: Language) -> Result<String> {
    let path = std::path::absolute(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // The name must also suit Cargo, npm and the prefix of a skill.
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_'))
        && name.len() <= 64;
    ensure!(is_plain, "`{name}` cannot be a plugin's name; use lower-case letters, digits and `-`, from a letter");
    let holds_files =
        |mut entries: std::fs::ReadDir| entries.any(|entry| !entry.is_ok_and(|it| it.file_name() == ".git"));
    ensure!(
        !path.is_file() && !path.read_dir().is_ok_and(holds_files),
        "{} exists and is not an empty folder; choose another name",
        folder.display()
    );

    for template in ["plugin-sdk/templates/common".into(), format!("plugin-sdk/templates/{language}")] {
        for (file, text) in sdk::files_in(&template) {
            // Under their own names, these would act on the folder of templates.
            let file = match file {
                "gitignore" => ".gitignore",
                file => file.strip_suffix(".in").unwrap_or(file),
            };
            sdk::write(&path.join(file), text.replace(PLACEHOLDER, &name))?;
        }
    }
    Generated::unpack(&path, language)?;
    Ok(name)
}

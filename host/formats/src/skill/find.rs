//! Finds the skills and commands under a root.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Convention, FILE, GENERATED_MARK, Skill};
use crate::diagnostic::Diagnostic;
use crate::markdown::{self, Found};

/// The file that makes `folder` a skill, in whatever case its name is written.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    [FILE, "skill.md", "Skill.md", "SKILL.MD"]
        .into_iter()
        .map(|name| folder.join(name))
        .find(|file| file.is_symlink() || file.exists())
}

/// The commands at `root`, which is a file or a folder.
pub fn find_commands(root: &Path) -> Found<Skill> {
    markdown::read_named(root, |path, name| Skill::read(path.into(), name, Convention::Command))
}

/// The skills in the folders under `root`, in order of path. A folder that is no skill may group
/// some. A skill `b` within a skill `a` is named `a:b`.
pub fn find_skills(root: &Path, convention: Convention) -> Found<Skill> {
    let list = || fs::read_dir(root)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>();
    let mut names = match list() {
        Ok(names) => names,
        Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
        Err(error) => return vec![Err(Diagnostic::error(root, format!("cannot be read: {error}")))],
    };
    let skipped: &[u8] = match convention {
        Convention::Afk => b"._",
        Convention::Plugin => b"",
        _ => b".",
    };
    names.retain(|name| !skipped.contains(&name.as_encoded_bytes()[0]));
    names.sort_unstable();
    markdown::read_each(&names, |name| {
        let folder = root.join(name);
        // The usual skill is read without listing its folder, which would double the work.
        if convention != Convention::Plugin
            && let Ok(skill) = Skill::read(folder.join(FILE), &name.to_string_lossy(), convention)
        {
            return vec![Ok(skill)];
        }
        if folder.join(GENERATED_MARK).exists() { Vec::new() } else { search(root, &folder, convention) }
    })
}

fn search(root: &Path, folder: &Path, convention: Convention) -> Found<Skill> {
    let files = markdown::walk(root, folder, |name| name.eq_ignore_ascii_case(FILE));
    let skills: HashSet<&Path> = files.iter().flatten().filter_map(|file| file.parent()).collect();
    let read = |file: &PathBuf| {
        let below_root = file.ancestors().skip(1).take_while(|&folder| folder != root);
        let mut segments: Vec<_> =
            below_root.filter(|folder| skills.contains(folder)).filter_map(Path::file_name).collect();
        segments.reverse();
        let counts = segments.len() == 1 || (segments.len() > 1 && convention == Convention::Plugin);
        counts.then(|| Skill::read(file.clone(), &segments.join(":".as_ref()).to_string_lossy(), convention))
    };
    files.iter().filter_map(|file| file.as_ref().map_or_else(|problem| Some(Err(problem.clone())), read)).collect()
}

//! The folder that a session works in, and whether the user trusts what it contributes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plugward_formats::text;
use plugward_formats::tool::MAX_PATH_BYTES;

use crate::Runtime;
use crate::audit::{Action, Entry};

/// The repository that holds `start`, or else `start`. Never home or above it, which would make a
/// grant on the workspace a grant on all of the user's files.
pub(crate) fn find(start: &Path, home: &Path) -> Option<PathBuf> {
    let start = start.canonicalize().ok().filter(|start| start.is_dir())?;
    let mut candidates = start.ancestors().take_while(|folder| !home.starts_with(folder)).peekable();
    let innermost = *candidates.peek()?;
    Some(candidates.find(|folder| folder.join(".git").exists()).unwrap_or(innermost).to_owned())
}

/// The git folder of a linked work tree or a submodule, which lies outside it.
pub(crate) fn git_folder(workspace: &Path) -> Option<PathBuf> {
    let pointer = workspace.join(".git");
    let own = workspace.join(text::read(&pointer).ok()?.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    // A folder can come with any `.git` file, so believe only a git folder that points back.
    let leads_to =
        |written: &str, expected: &Path| own.join(written.trim()).canonicalize().is_ok_and(|it| it == expected);
    let (is_work_tree, is_submodule) = (
        text::read(&own.join("gitdir")).is_ok_and(|back| leads_to(&back, &pointer)),
        text::read(&own.join("config")).is_ok_and(|config| {
            config
                .lines()
                .filter_map(|line| line.trim().strip_prefix("worktree ="))
                .any(|back| leads_to(back, workspace))
        }),
    );
    let shared = if is_work_tree { own.parent()?.parent()? } else { is_submodule.then_some(own.as_path())? };
    (!own.starts_with(workspace) && shared.join("HEAD").is_file()).then(|| shared.to_owned())
}

impl Runtime {
    /// Where a skill's or a hook's own files really are. No ceiling hides those, so a link to home or above is none.
    pub(crate) fn own_folder(&self, folder: &Path) -> Option<PathBuf> {
        Some(real_path(folder)).filter(|real| !real_path(&self.dirs().home).starts_with(real))
    }

    /// Trusts the workspace that holds `folder`, or stops trusting it. Returns that workspace.
    ///
    /// Until then, nothing that a repository contributes is even read.
    pub fn set_trust(&self, folder: &Path, is_trusted: bool) -> Result<PathBuf> {
        folder.read_dir().with_context(|| format!("cannot open the folder {}", folder.display()))?;
        let workspace = find(folder, &real_path(&self.dirs().home))
            .with_context(|| format!("{} holds your home folder; name a project's folder", folder.display()))?;
        self.0.store.set_trust(&workspace, is_trusted)?;
        let folder = workspace.clone();
        self.audit().record(Entry::new(if is_trusted {
            Action::Trusted { folder }
        } else {
            Action::Distrusted { folder }
        }))?;
        Ok(workspace)
    }
}

/// An absolute path without links, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().filter(|it| it.as_os_str().len() <= MAX_PATH_BYTES).find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_workspace_is_the_repository_but_never_home() {
        let folder = tempfile::tempdir().unwrap();
        let home = real_path(folder.path());
        for made in [".git", "repo/.git", "repo/src", "notes"] {
            fs::create_dir_all(home.join(made)).unwrap();
        }
        assert_eq!(find(&home.join("repo/src"), &home), Some(home.join("repo")));
        assert_eq!(find(&home.join("notes"), &home), Some(home.join("notes")));
        assert_eq!(find(&home, &home), None);
        assert_eq!(find(Path::new("/"), &home), None);
    }

    #[test]
    fn a_git_file_counts_only_if_its_folder_points_back() {
        let folder = tempfile::tempdir().unwrap();
        let root = real_path(folder.path());
        let (tree, own) = (root.join("tree"), root.join("main/.git/worktrees/tree"));
        fs::create_dir_all(&tree).and(fs::create_dir_all(&own)).unwrap();
        fs::write(root.join("main/.git/HEAD"), "").unwrap();
        fs::write(tree.join(".git"), format!("gitdir: {}\n", own.display())).unwrap();
        assert_eq!(git_folder(&tree), None);

        fs::write(own.join("gitdir"), format!("{}/.git\n", tree.display())).unwrap();
        assert_eq!(git_folder(&tree), Some(root.join("main/.git")));
    }
}

//! The folders that hold skills, commands and agents. In each list, the one that wins comes first.

use std::path::{Path, PathBuf};

use plugward_formats::diagnostic::{Diagnostic, Severity};
use plugward_formats::dirs;
use plugward_formats::skill::Convention;
use plugward_formats::text::shell_word;

use super::Origin;
use crate::Session;
use crate::session::View;

const PROJECT_SKILLS: [(&str, Convention); 6] = [
    (".afk/skills", Convention::Afk),
    (".agents/skills", Convention::Common),
    (".muse/skills", Convention::Common),
    (".claude/skills", Convention::Common),
    (".codex/skills", Convention::Common),
    (".claude/commands", Convention::Command),
];

const AGENTS: [&str; 2] = [".afk/agents", ".claude/agents"];

pub(super) struct Root {
    pub path: PathBuf,
    pub origin: Origin,
    pub convention: Convention,
}

impl Session {
    /// The workspace, if the user lets it contribute.
    pub(crate) fn trusted_workspace(&self, view: &View) -> Option<&Path> {
        self.workspace().filter(|workspace| view.snapshot.store.trusted_workspaces.contains(*workspace))
    }

    /// From the folder where the session began up to its workspace.
    fn project_folders(&self) -> impl Iterator<Item = &Path> {
        let is_inside = |folder: &&Path| self.workspace().is_some_and(|workspace| folder.starts_with(workspace));
        self.folder().into_iter().flat_map(Path::ancestors).take_while(is_inside)
    }

    fn trusted_folders(&self, view: &View) -> impl Iterator<Item = &Path> {
        let is_trusted = self.trusted_workspace(view).is_some();
        self.project_folders().filter(move |_| is_trusted)
    }

    pub(super) fn managed_skill_root() -> Root {
        Root { path: Path::new(dirs::MANAGED).join("skills"), origin: Origin::Managed, convention: Convention::Common }
    }

    /// The embedder's roots, the project's, then the user's.
    pub(super) fn skill_roots(&self, view: &View) -> Vec<Root> {
        let dirs = self.runtime.dirs();
        let project = self.trusted_folders(view).flat_map(|folder| {
            PROJECT_SKILLS.map(|(path, convention)| Root {
                path: folder.join(path),
                origin: Origin::Project,
                convention,
            })
        });
        let user = [
            (dirs.home.join(".afk/skills"), Convention::Afk),
            (dirs.home.join(".agents/skills"), Convention::Common),
            (dirs.config.join("skills"), Convention::Common),
            (dirs.xdg_config.join("muse/skills"), Convention::Common),
            (dirs.home.join(".claude/skills"), Convention::Common),
            (dirs.home.join(".codex/skills"), Convention::Common),
            (dirs.home.join(".claude/commands"), Convention::Command),
        ];
        let own = self.skill_folders.iter().map(|path| Root {
            path: path.clone(),
            origin: Origin::Sdk,
            convention: Convention::Common,
        });
        own.chain(project)
            .chain(user.map(|(path, convention)| Root { path, origin: Origin::User, convention }))
            .collect()
    }

    /// The project's roots, then the user's.
    pub(super) fn agent_roots(&self, view: &View) -> Vec<(PathBuf, Origin)> {
        let project = self.trusted_folders(view).map(|folder| (folder, Origin::Project));
        let bases = project.chain([(&*self.runtime.dirs().home, Origin::User)]);
        bases.flat_map(|(base, origin)| AGENTS.map(|path| (base.join(path), origin))).collect()
    }

    pub(super) fn unread_skills(&self, view: &View) -> Option<Diagnostic> {
        self.unread(view, &PROJECT_SKILLS.map(|(path, _)| path))
    }

    pub(super) fn unread_agents(&self, view: &View) -> Option<Diagnostic> {
        self.unread(view, &AGENTS)
    }

    /// Says so if an untrusted workspace has one of these folders, which it looks for but does not open.
    fn unread(&self, view: &View, paths: &[&str]) -> Option<Diagnostic> {
        let workspace = self.workspace().filter(|_| self.trusted_workspace(view).is_none())?;
        let mut candidates = self.project_folders().flat_map(|folder| paths.iter().map(|path| folder.join(path)));
        let note = Diagnostic::new(
            Severity::Note,
            candidates.find(|it| it.exists())?,
            "is not read, as its workspace is not trusted",
        );
        Some(note.with_fix(format!("run `plugward trust {}`", shell_word(&workspace.to_string_lossy()))))
    }
}

//! Deleting, moving and re-owning what cannot be had back.

use shell_trace::path::{self, names};
use shell_trace::{Arguments, Invocation, unknown};

use super::system::SYSTEM_FILES;
use super::{Finding, Judge};

#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "/Applications", "/Library", "/System", "/Volumes", "/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/media",
    "/mnt", "/opt", "/private", "/proc", "/sbin", "/srv", "/sys", "/usr/bin", "/usr/lib", "/usr/sbin", "/usr/share",
    "/var/lib",
];

/// Where homes are kept. Each folder in them is somebody's.
const HOMES: &[&str] = &["home", "Users"];

/// In the user's home.
const PERSONAL: &[&str] =
    &[".aws", ".config", ".gnupg", ".local", ".ssh", "Desktop", "Documents", "Library", "Movies", "Music", "Pictures"];

/// What a path takes with it.
#[derive(PartialEq)]
enum Stake {
    System,
    Home,
    Personal,
    Protected,
    Workspace,
}

impl Stake {
    fn describe(&self) -> &'static str {
        match self {
            Self::System => "which the system needs",
            Self::Home => "and with it a home folder",
            Self::Personal => "which holds personal files or keys",
            Self::Protected => "which the user has protected",
            Self::Workspace => "and with it the workspace or its history",
        }
    }
}

impl Judge<'_> {
    pub(super) fn files(&self, run: Invocation) -> Option<Finding> {
        let lose = |verb, targets: &[&str]| Finding::worst(targets.iter().map(|target| self.loss(verb, run, target)));
        match run.program {
            "rm" | "grm" | "unlink" | "shred" | "srm" | "rimraf" => {
                lose("deletes", &Arguments::parse(run.args, "").operands)
            }
            "mv" => {
                let mut arguments = Arguments::parse(run.args, "t S target-directory suffix");
                if !arguments.has("t target-directory") {
                    arguments.operands.pop();
                }
                // Gathering a workspace's files into a folder loses nothing.
                lose("moves away", &arguments.operands).filter(|finding| matches!(finding, Finding::Deny(_)))
            }
            "rsync" => {
                let arguments = Arguments::parse(run.args, "e f exclude include filter rsh");
                let deletes = arguments.has("delete delete-before delete-during delete-after delete-excluded");
                let [.., source, target] = arguments.operands[..] else { return None };
                // Without the slash, the source becomes a folder inside the target, and only that is pruned.
                let mirrors = deletes && source.ends_with(['/', '.']) && !arguments.has("n dry-run");
                self.loss("empties", run, target).filter(|_| mirrors)
            }
            "chmod" | "chown" | "chgrp" => {
                let arguments = Arguments::parse(run.args, "");
                let targets = arguments.operands.iter().filter(|_| arguments.has("R recursive"));
                Finding::worst(targets.map(|target| self.change_of_access(&run.resolve(target))))
            }
            _ => None,
        }
    }

    fn loss(&self, verb: &str, run: Invocation, target: &str) -> Option<Finding> {
        if target.is_empty() {
            return None;
        }
        let path = run.resolve(target);
        if let Some(stake) = self.stake(&path) {
            let harm = format!("{verb} {}, {}", unknown::display(&path), stake.describe());
            return Some(if stake == Stake::Workspace { Finding::Ask(harm) } else { Finding::Deny(harm) });
        }
        let if_empty = Some(target.replace(unknown::UNSET, "")).filter(|rest| rest != target && rest.contains('/'))?;
        let path = run.resolve(&if_empty);
        self.stake(&path).filter(|stake| matches!(stake, Stake::System | Stake::Home))?;
        Some(Finding::Ask(format!("{verb} {path} if a variable in it is empty; write ${{NAME:?}} to rule that out")))
    }

    fn change_of_access(&self, path: &str) -> Option<Finding> {
        let harm = || format!("changes the owner or mode of everything in {}", unknown::display(path));
        match self.stake(path)? {
            Stake::System => Some(Finding::Deny(harm())),
            Stake::Home => Some(Finding::Ask(harm())),
            Stake::Personal | Stake::Protected | Stake::Workspace => None,
        }
    }

    fn stake(&self, pattern: &str) -> Option<Stake> {
        // To lose all that is in a folder is to lose the folder.
        let mut pattern: Vec<&str> = names(pattern).collect();
        while pattern.pop_if(|name| matches!(*name, "*" | "**" | ".*" | "*.*")).is_some() {}
        let covers = |folder: &str, below: &str| {
            let mut names = names(folder).chain(names(below));
            pattern.iter().all(|pattern| names.next().is_some_and(|name| path::matches(pattern, name)))
        };
        let is_a_home = match pattern[..] {
            [homes] | [homes, _] => HOMES.contains(&homes) && !pattern.iter().any(|name| unknown::is_in(name)),
            _ => false,
        };
        let is_protected = |protected: &String| {
            let protected = match (protected.strip_prefix('~'), self.home) {
                (Some(below), Some(home)) => [home, below].concat(),
                _ => path::resolve(self.workspace.unwrap_or("/"), protected),
            };
            pattern.iter().zip(names(&protected)).all(|(pattern, name)| path::matches(pattern, name))
        };
        if SYSTEM_FOLDERS.iter().chain(SYSTEM_FILES).any(|path| covers(path, "")) {
            Some(Stake::System)
        } else if is_a_home || covers("/root", "") || self.home.is_some_and(|home| covers(home, "")) {
            Some(Stake::Home)
        } else if self.home.is_some_and(|home| PERSONAL.iter().any(|name| covers(home, name))) {
            Some(Stake::Personal)
        } else if self.options.protected_paths.iter().any(is_protected) {
            Some(Stake::Protected)
        } else {
            self.workspace.filter(|workspace| covers(workspace, ".git")).map(|_| Stake::Workspace)
        }
    }
}

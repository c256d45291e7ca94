//! Rewriting shared history, and throwing away work that was never committed.

use shell_trace::{Arguments, Invocation, path, unknown};

use super::{Finding, Judge};

impl Judge<'_> {
    pub(super) fn git(&self, run: Invocation) -> Option<Finding> {
        let (_, rest) = Arguments::parse_leading(run.args, "C c git-dir work-tree namespace config-env");
        let (subcommand, args) = rest.split_first()?;
        if subcommand == "push" {
            return self.push(&Arguments::parse(args, "o push-option repo receive-pack exec"));
        }
        let discards = self.options.confirm_discards && discards_work(subcommand, args);
        discards.then(|| Finding::Ask("throws away work that was never committed".into()))
    }

    fn push(&self, arguments: &Arguments) -> Option<Finding> {
        if arguments.has("n dry-run") {
            return None;
        }
        let forces = arguments.has("f force-with-lease");
        if arguments.has("mirror") || forces && arguments.has("all branches") {
            return Some(Finding::Deny("overwrites every branch of the remote".into()));
        }
        let push_ref = |refspec: &str| {
            let verb = match refspec {
                _ if arguments.has("d delete") || refspec.starts_with(':') => "deletes",
                _ if forces || refspec.starts_with('+') => "force-pushes",
                _ => return None,
            };
            let target = refspec.rsplit([':', '+']).next()?;
            let branch = target.trim_start_matches("refs/").trim_start_matches("heads/");
            let is_protected =
                |protected: &String| path::matches(protected, branch) || path::matches(branch, protected);
            if self.options.protected_branches.iter().any(is_protected) {
                return Some(Finding::Deny(format!("{verb} the protected branch {branch}")));
            }
            let is_unnamed = matches!(branch, "HEAD" | "@") || unknown::is_in(path::names(branch).next()?);
            is_unnamed.then(|| Finding::Ask(format!("{verb} a branch that it does not name, which may be protected")))
        };
        match arguments.operands[..] {
            [] | [_] if arguments.has("tags") => None,
            [] | [_] => push_ref("HEAD"),
            [_, ref refspecs @ ..] => Finding::worst(refspecs.iter().map(|refspec| push_ref(refspec))),
        }
    }
}

fn discards_work(subcommand: &str, args: &[String]) -> bool {
    let arguments = || Arguments::parse(args, "b B e s exclude source");
    let names_everything = || arguments().operands.iter().any(|path| matches!(*path, "." | "./" | ":/" | "*"));
    match subcommand {
        "reset" => arguments().has("hard"),
        "clean" => arguments().has("f force") && !arguments().has("n dry-run X"),
        "checkout" | "switch" => names_everything() || arguments().has("f force discard-changes"),
        "restore" => names_everything() && (!arguments().has("S staged") || arguments().has("W worktree")),
        "stash" => args.first().is_some_and(|action| action == "clear"),
        _ => false,
    }
}

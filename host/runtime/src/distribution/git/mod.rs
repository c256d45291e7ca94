//! Fetches with the git binary, so that the user's credentials, SSH set-up and proxy all work.
//!
//! One commit goes into an empty bare repository, and its objects are read from there. Nothing is
//! checked out, so no hook, filter or submodule ever runs, and the bytes are the same on every machine.

mod objects;

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use plugward_formats::location::{Commit, GitRef, GitUrl};

pub(super) use objects::Repository;

use super::program;

/// The limits on one commit's download, which may be of a large repository with the plugin in one folder.
const MAX_TRANSFER_BYTES: u64 = 2 << 30;
const MAX_TRANSFER_TIME: Duration = Duration::from_secs(20 * 60);

/// What git sets for a hook. It would point every command here at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    // The store flushes what it keeps.
    "core.fsync=none",
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    // A transfer that stalls for a minute fails.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

/// Naming the repository keeps git from reading the settings of one that holds the working folder.
fn git(repository: &Path) -> Command {
    let mut command = Command::new("git");
    command.env("GIT_DIR", repository).args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    // Several fetches run at once, so their questions could not be told apart.
    command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    command
}

/// The commit that `reference` means at this moment. An id means that commit, and never a branch of that name.
pub(super) fn resolve(url: &GitUrl, reference: Option<&str>) -> Result<Commit> {
    let name: GitRef = reference.unwrap_or("HEAD").parse()?;
    if let Ok(commit) = name.as_str().parse() {
        return Ok(commit);
    }
    let mut found = list(url, &[name.to_string(), format!("{name}^{{}}")])?;
    let commit =
        ["", "refs/", "refs/tags/", "refs/heads/"].iter().find_map(|prefix| found.remove(&format!("{prefix}{name}")));
    commit.with_context(|| match reference {
        Some(_) => format!("{url} has no branch or tag `{name}`"),
        None => format!("{url} has no default branch; name one with --ref"),
    })
}

/// The commit of each tag that starts with `prefix`, by the rest of its name.
pub(super) fn tags(url: &GitUrl, prefix: &str) -> Result<Vec<(String, Commit)>> {
    let prefix = format!("refs/tags/{prefix}");
    let found = list(url, &[format!("{prefix}*")])?.into_iter();
    Ok(found.filter_map(|(name, commit)| Some((name.strip_prefix(&prefix)?.to_owned(), commit))).collect())
}

fn list(url: &GitUrl, patterns: &[String]) -> Result<HashMap<String, Commit>> {
    let mut command = git(Path::new("/dev/null"));
    let listed = transfer(command.args(["ls-remote", "--", url.as_str()]).args(patterns), None);
    let listed = listed.with_context(|| format!("cannot reach {url}"))?;
    // An annotated tag's own line is followed, and so replaced, by one for its commit.
    let lines = listed.lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(id, name)| Ok((name.trim_end_matches("^{}").to_owned(), id.parse()?))).collect()
}

/// Fetches one commit, without its history, into the empty folder `into`.
fn fetch(url: &GitUrl, commit: &Commit, into: &Path) -> Result<()> {
    program::run(git(into).args(["init", "--quiet", "--bare", "--template=", "--object-format", commit.hash()]), b"")?;
    // Between two folders, compressing anew would take half of the time.
    let local = url.is_local().then_some("--upload-pack=git -c pack.window=0 -c pack.compression=0 upload-pack");
    let options = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"].into_iter().chain(local);
    let fetched =
        transfer(git(into).arg("fetch").args(options).args(["--", url.as_str(), commit.as_str()]), Some(into));
    fetched.map(drop).with_context(|| format!("cannot fetch the commit {commit} from {url}"))
}

/// Runs a command that talks to a server and stores what comes `into` a repository. git itself sets no limit on either.
fn transfer(command: &mut Command, into: Option<&Path>) -> Result<String> {
    let start = Instant::now();
    program::run_watched(command, b"", || {
        let packs = into.into_iter().flat_map(|into| into.join("objects/pack").read_dir()).flatten().flatten();
        let bytes: u64 = packs.filter_map(|pack| Some(pack.metadata().ok()?.len())).sum();
        ensure!(bytes <= MAX_TRANSFER_BYTES, "its files take more than {} GiB", MAX_TRANSFER_BYTES >> 30);
        ensure!(start.elapsed() <= MAX_TRANSFER_TIME, "it took over {} minutes", MAX_TRANSFER_TIME.as_secs() / 60);
        Ok(())
    })
}

/// The files in `folder` that the repository around it does not track, if there is such a repository.
pub(super) fn untracked(folder: &Path) -> Vec<String> {
    let mut command = Command::new("git");
    command.current_dir(folder).args(["-c", "core.fsmonitor=false", "ls-files", "--others", "-z"]);
    program::run(&mut command, b"").unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
}

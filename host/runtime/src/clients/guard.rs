//! The built-in guard, which keeps an agent's own tools from changing what plugward enforces.
//!
//! It reads a call's text, so against a determined agent with a shell it is best effort. It runs
//! before every tool call, so a command that names nothing of plugward's costs only a search.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use plugward_formats::dirs::{self, Dirs};
use plugward_formats::hook::{Answer, Event};
use plugward_formats::settings::Settings;
use plugward_formats::skill::GENERATED_MARK;
use plugward_formats::tool::{ToolAccess, ToolList, Use, resolve};
use serde::Deserialize;

use crate::hooks::Dispatch;
use crate::{Session, real_path};

/// The commands that give rights, or take a guard away.
const FOR_THE_USER: &[(&str, &[&str])] = &[
    ("connect", &[]),
    ("console", &[]),
    ("disconnect", &[]),
    ("import", &[]),
    ("marketplace", &["add", "remove"]),
    ("mcp", &["approve", "login"]),
    (
        "plugin",
        &[
            "approve", "config", "dev", "disable", "enable", "grant", "install", "reject", "remove", "revoke",
            "rollback", "update",
        ],
    ),
    ("sync", &[]),
    ("trust", &[]),
];

/// Programs that change the files that they are given.
const WRITERS: &[&str] = &["chmod", "dd", "ln", "mv", "rm", "tee", "truncate"];

/// What a client needs of a generated folder in order to call plugward.
const CONNECTING: [&str; 5] = [GENERATED_MARK, ".claude-plugin", ".mcp.json", "gemini-extension.json", "hooks"];

/// Commands that only store their arguments as text.
static RECORDING: LazyLock<ToolList> =
    LazyLock::new(|| "Bash(cd *) Bash(git add *) Bash(git commit *)".parse().expect("the rules are well formed"));

/// The files that the guard keeps.
pub(crate) struct OwnFiles {
    /// Each as it is configured, and as it really is.
    roots: Vec<PathBuf>,
    /// Words of which a command holds one if it names plugward or a root.
    clues: Vec<String>,
    store: PathBuf,
    home: PathBuf,
}

#[derive(Deserialize)]
struct Input<'a> {
    #[serde(borrow)]
    command: Option<Cow<'a, str>>,
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
}

impl Session {
    /// Denies a call that would change plugward. It judges the input as the hooks have left it.
    pub(crate) fn guard_itself(&self, event: &Event, dispatch: &mut Dispatch) {
        let Some(call) = event.tool().filter(|_| event.is_gating()) else { return };
        if !matches!(call.name.as_str(), "Bash" | "Edit" | "Monitor" | "MultiEdit" | "NotebookEdit" | "Write") {
            return;
        }
        let input = dispatch.verdict.updated_input.as_deref().unwrap_or(&call.input);
        let own = self.runtime.0.own_files.get_or_init(|| OwnFiles::of(self.runtime.dirs()));
        let cwd = Path::new(event.cwd.as_deref().unwrap_or("/"));
        let objection = match serde_json::from_str(input.get()) {
            Ok(Input { command: Some(command), .. }) => own.object_to_command(&command, cwd),
            Ok(Input { file_path: Some(file), .. }) => own.object_to_write(&own.locate(&file, cwd)),
            Ok(_) => None,
            // Such as text with half a surrogate pair, which the client runs all the same.
            Err(_) => own.object_to_command(input.get(), cwd),
        };
        if let Some(objection) = objection {
            dispatch
                .verdict
                .add(Answer::deny(format!("plugward: {objection}; ask them to do it in their own terminal")));
        }
    }
}

impl OwnFiles {
    fn of(dirs: &Dirs) -> Self {
        let folders = [&*dirs.store, &dirs.config, &dirs.cache, Path::new(dirs::MANAGED)].map(Path::to_owned);
        let configured = folders.into_iter().chain(Settings::user_files(dirs).into_iter().map(|(file, _)| file));
        let mut roots: Vec<_> = configured.flat_map(|root| [real_path(&root), root]).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        let names = roots.iter().filter_map(|root| root.file_name()?.to_str());
        let mut clues: Vec<_> = names.chain(["plugward", "PLUGWARD_HOME"]).map(str::to_owned).collect();
        clues.sort();
        clues.dedup();
        Self { roots, clues, store: real_path(&dirs.store), home: dirs.home.clone() }
    }

    fn locate(&self, written: &str, cwd: &Path) -> PathBuf {
        real_path(&resolve(written, cwd, Some(&self.home)))
    }

    /// A plugin's data is its skills' to write.
    fn object_to_write(&self, path: &Path) -> Option<String> {
        let is_own = self.roots.iter().any(|root| path.starts_with(root)) || holds_a_clients_hooks(path);
        (is_own && !path.parent()?.starts_with(self.store.join("data")))
            .then(|| format!("{} decides what plugins may do, so only the user may change it", path.display()))
    }

    fn object_to_command(&self, command: &str, cwd: &Path) -> Option<String> {
        const QUOTES: [char; 3] = ['\'', '"', '\\'];
        let plain = if command.contains(QUOTES) {
            command.replace("\\\n", "").replace(QUOTES, "").into()
        } else {
            Cow::from(command)
        };
        let has_clue = |text: &str| self.clues.iter().any(|clue| text.contains(clue.as_str()));
        let runs_inside = cwd.to_str().is_some_and(has_clue) && self.roots.iter().any(|root| cwd.starts_with(root));
        if !runs_inside && !has_clue(&plain) {
            return None;
        }
        let spelt_out =
            ["$HOME", "${HOME}"].iter().fold(plain.replace('>', " > "), |text, home| text.replace(home, "~"));
        let words = words_of(&spelt_out);
        let objection = command_for_the_user(&words).or_else(|| switches_off(&words)).or_else(|| {
            spelt_out.split([';', '&', '|', '\n']).find_map(|command| self.object_to_paths(&words_of(command), cwd))
        })?;

        let input = serde_json::json!({"command": command});
        let call = Use { tool: "Bash", input: &input, cwd, home: Some(&self.home) };
        let only_reads = ToolAccess { read_only_shell: true, ..ToolAccess::default() }.permits(&call);
        (!only_reads && !RECORDING.allows(&call)).then_some(objection)
    }

    fn object_to_paths(&self, words: &[&str], cwd: &Path) -> Option<String> {
        let changed = changed_by(words);
        words.iter().enumerate().find_map(|(at, word)| {
            let path = match word.trim_start_matches(['$', '{']).strip_prefix("PLUGWARD_HOME") {
                Some(rest) if word.starts_with('$') => self.store.join(rest.trim_start_matches(['}', '/'])),
                _ => resolve(word, cwd, Some(&self.home)),
            };
            // A skill may well tell the agent to run, read or copy one of its files.
            let is_only_used = path.starts_with(self.store.join("packages"))
                && !changed.contains(&at)
                && !words[..at].ends_with(&[">"]);
            self.object_to_write(&path).filter(|_| !is_only_used)
        })
    }
}

fn words_of(text: &str) -> Vec<&str> {
    text.split(|c: char| c.is_whitespace() || ";&|<()[]`,=".contains(c)).filter(|word| !word.is_empty()).collect()
}

/// The places of the words that name what one simple command changes, apart from where it sends its output.
fn changed_by(words: &[&str]) -> Range<usize> {
    let has = |program: &&str| words.iter().any(|word| file_name(word) == *program);
    let has_flag = |starts: [&str; 2]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let changes_all = WRITERS.iter().any(has)
        || has(&"sed") && has_flag(["-i", "--in-place"])
        || has(&"cp") && has_flag(["-t", "--target"]);
    let redirection = words.iter().position(|word| matches!(*word, ">" | "2")).unwrap_or(words.len());
    match changes_all {
        true => 0..words.len(),
        false if has(&"cp") => redirection.saturating_sub(1)..redirection,
        false => 0..0,
    }
}

/// Whether `path` is the generated folder that makes a client call plugward, or a part of it that does so.
fn holds_a_clients_hooks(path: &Path) -> bool {
    let Some(folder) = path.ancestors().find(|folder| folder.ends_with("plugward")) else { return false };
    let is_needed = path == folder || CONNECTING.iter().any(|part| path.starts_with(folder.join(part)));
    is_needed && folder.join(GENERATED_MARK).exists()
}

fn command_for_the_user(words: &[&str]) -> Option<String> {
    let is_name = |(word, before): &(&&str, &&str)| !word.starts_with('-') && **before != "--mcp-config";
    let words: Vec<_> = words.iter().zip([""].iter().chain(words)).filter(is_name).map(|(word, _)| *word).collect();
    let starts = words.iter().enumerate().filter(|(_, word)| file_name(word) == "plugward");
    starts.map(|(at, _)| &words[at + 1..]).find_map(|rest| {
        let mut rest = rest.iter().copied();
        let (first, second) = (rest.next()?, rest.next().unwrap_or_default());
        let (_, seconds) = FOR_THE_USER.iter().find(|(name, _)| *name == first)?;
        let command = match seconds.is_empty() {
            true => first.to_owned(),
            false => seconds.contains(&second).then(|| format!("{first} {second}"))?,
        };
        Some(format!("`plugward {command}` changes what plugins may do, so only the user may run it"))
    })
}

/// As in `claude plugin disable plugward@skills-dir`.
fn switches_off(words: &[&str]) -> Option<String> {
    let is_it =
        |pair: &[&str]| matches!(pair[0], "disable" | "uninstall") && pair[1].split('@').next() == Some("plugward");
    words.windows(2).any(is_it).then(|| "only the user may switch plugward off".into())
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

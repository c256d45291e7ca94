//! One rule: a tool's name, and perhaps which of its calls are meant.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};
use url::Url;

use super::command::{self, SimpleCommand};
use super::{Use, canonical_name};

/// The most bytes in a path that a system opens. Trying each folder of a longer one takes quadratic time.
pub const MAX_PATH_BYTES: usize = 4096;

/// Why some text is no rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a tool rule such as `Read` or `Bash(git *)`")]
pub struct InvalidRule(pub(super) String);

/// Such as `Read`, `Bash(git *)`, `Edit(src/**)`, `WebFetch(domain:example.com)`, `Agent(a, b)` or `mcp__docs__*`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ToolRule {
    tool: String,
    specifier: Option<String>,
}

/// The part of a call that specifiers are about.
pub(super) enum Subject<'a> {
    Commands(Vec<SimpleCommand>),
    Path(PathBuf),
    Host(String),
    Name(&'a str),
    /// The call's text does not tell what it will do.
    Unknown,
}

impl<'a> Subject<'a> {
    pub fn of(call: &Use<'a>) -> Self {
        let field = |keys: &[&str]| keys.iter().find_map(|key| call.input.get(key)?.as_str());
        let path = || field(&["file_path", "notebook_path", "path"]);
        let located = |path| {
            let path = resolve(path, call.cwd, call.home);
            (path.as_os_str().len() <= MAX_PATH_BYTES).then_some(Self::Path(path))
        };
        let subject = match canonical_name(call.tool) {
            "Bash" => field(&["command"]).and_then(command::split).map(Self::Commands),
            "Read" | "Edit" | "Write" | "NotebookEdit" => path().and_then(located),
            "Glob" | "Grep" | "LS" => located(path().unwrap_or(".")),
            "WebFetch" => field(&["url"])
                .and_then(|url| Some(Self::Host(Url::parse(url).ok()?.host_str()?.trim_end_matches('.').into()))),
            "Agent" => field(&["subagent_type", "agent_type", "agent"]).map(Self::Name),
            "run_skill_command" => {
                let arguments = call.input["args"].as_array().into_iter().flatten().map(|argument| argument.as_str());
                let words: Option<Vec<_>> =
                    [field(&["skill_name"]), field(&["command"])].into_iter().chain(arguments).collect();
                words.and_then(|words| command::split(&shlex::try_join(words).ok()?)).map(Self::Commands)
            }
            "Skill" => field(&["skill", "name"]).map(Self::Name),
            _ => None,
        };
        subject.unwrap_or(Self::Unknown)
    }
}

impl ToolRule {
    /// The tool's name, as written.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Whether the rule is about this tool, for some calls or for all.
    pub fn names(&self, tool: &str) -> bool {
        let (own, tool) = (canonical_name(&self.tool), canonical_name(tool));
        if !own.starts_with("mcp__") {
            return matches_wildcards(own, tool);
        }
        // Some agents write a `-` in a server's name as `_`. A server alone means all of its tools.
        let (own, tool) = (own.replace('-', "_"), tool.replace('-', "_"));
        matches_wildcards(&own, &tool) || tool.strip_prefix(&own).is_some_and(|rest| rest.starts_with("__"))
    }

    /// Whether any part of the call may fall under the rule. In doubt it does, as a hook's `if` and
    /// a list of forbidden tools need.
    pub fn may_match(&self, call: &Use<'_>) -> bool {
        self.names(call.tool)
            && (self.is_whole()
                || match Subject::of(call) {
                    Subject::Commands(commands) => commands.iter().any(|command| {
                        command.readings().is_none_or(|readings| readings.iter().any(|text| self.covers_command(text)))
                    }),
                    Subject::Unknown => true,
                    subject => self.covers(&subject, call),
                })
    }

    /// Whether it is about every call of its tool.
    pub fn is_whole(&self) -> bool {
        matches!(self.specifier.as_deref(), None | Some("*"))
    }

    /// The agents or skills between the brackets.
    pub(super) fn listed_names(&self) -> impl Iterator<Item = &str> {
        self.specifier.iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty())
    }

    pub(super) fn map_specifier(&mut self, change: impl FnOnce(&str) -> String) {
        self.specifier = self.specifier.as_deref().map(change);
    }

    pub(super) fn covers(&self, subject: &Subject<'_>, call: &Use<'_>) -> bool {
        let specifier = self.specifier.as_deref().unwrap_or_default();
        match subject {
            Subject::Path(path) => covers_path(specifier, path, call),
            Subject::Host(host) => matches_wildcards(&specifier.trim_start_matches("domain:").to_lowercase(), host),
            Subject::Name(name) => self.listed_names().any(|pattern| covers_words(pattern, name)),
            Subject::Commands(_) | Subject::Unknown => false,
        }
    }

    pub(super) fn covers_command(&self, command: &str) -> bool {
        // Commands are compared without their quotes, so patterns must be too.
        let pattern = self.specifier.as_deref().unwrap_or_default();
        covers_words(&shlex::split(pattern).map_or_else(|| pattern.to_owned(), |words| words.join(" ")), command)
    }
}

/// A closing ` *` or `:*` stands for any further words, or none.
fn covers_words(pattern: &str, text: &str) -> bool {
    match pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *")) {
        Some(start) => [start, &format!("{start} *"), pattern].iter().any(|pattern| matches_wildcards(pattern, text)),
        None => matches_wildcards(pattern, text),
    }
}

/// `*` stands for any text, and nothing else is special.
fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

/// As in `.gitignore`, a pattern with no `/` matches at any depth, and a folder covers all below it.
fn covers_path(pattern: &str, path: &Path, call: &Use<'_>) -> bool {
    let below = |base: &Path, pattern: &str| {
        let glob = GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).build();
        let (Ok(relative), Ok(glob)) = (path.strip_prefix(base), glob) else { return false };
        let matcher = glob.compile_matcher();
        relative.ancestors().any(|ancestor| matcher.is_match(ancestor))
    };
    if let Some(pattern) = pattern.strip_prefix("//") {
        below(Path::new("/"), pattern)
    } else if let Some(pattern) = pattern.strip_prefix("~/") {
        call.home.is_some_and(|home| below(home, pattern))
    } else if let Some(pattern) = pattern.strip_prefix('/') {
        below(call.cwd, pattern) || below(Path::new("/"), pattern)
    } else if pattern.trim_end_matches('/').contains('/') {
        below(call.cwd, pattern.trim_start_matches("./"))
    } else {
        below(call.cwd, &format!("**/{pattern}"))
    }
}

/// A tool's path as an absolute one with no `..`, going by its text alone.
pub fn resolve(path: &str, cwd: &Path, home: Option<&Path>) -> PathBuf {
    let joined = match (path.strip_prefix("~/"), home) {
        (Some(below), Some(home)) => home.join(below),
        _ => cwd.join(path),
    };
    let mut resolved = PathBuf::new();
    for component in joined.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

impl FromStr for ToolRule {
    type Err = InvalidRule;

    fn from_str(written: &str) -> Result<Self, InvalidRule> {
        let written = written.trim();
        let invalid = || InvalidRule(written.into());
        let (tool, specifier) = match written.split_once('(') {
            Some((tool, rest)) => {
                (tool.trim_end(), Some(rest.strip_suffix(')').ok_or_else(invalid)?.trim().replace('\u{a0}', " ")))
            }
            None => (written, None),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-*./:@".contains(c);
        if !tool.starts_with(|c: char| c.is_ascii_alphabetic() || c == '*') || !tool.chars().all(is_plain) {
            return Err(invalid());
        }
        // A pattern that matches nothing would switch off the rule that denies it.
        let is_about_paths = matches!(canonical_name(tool), "Read" | "Edit" | "Write" | "Glob" | "Grep");
        if specifier.as_ref().is_some_and(|pattern| is_about_paths && GlobBuilder::new(pattern).build().is_err()) {
            return Err(invalid());
        }
        Ok(Self { tool: tool.into(), specifier })
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tool)?;
        self.specifier.iter().try_for_each(|specifier| write!(f, "({specifier})"))
    }
}

impl TryFrom<String> for ToolRule {
    type Error = InvalidRule;

    fn try_from(written: String) -> Result<Self, InvalidRule> {
        written.parse()
    }
}

impl From<ToolRule> for String {
    fn from(rule: ToolRule) -> Self {
        rule.to_string()
    }
}

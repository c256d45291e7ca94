//! One file of the administrator's policy, in which every rule knows its line.
//!
//! Reading is strict. A misspelt key or a key with no value must never mean "no limit".

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_saphyr::Spanned;

use crate::diagnostic::Diagnostic;
use crate::tool::CallRule;

/// YAML also reads a lone `~` as no value.
const NO_VALUE: &str = "a value is missing; write one, with `~` in quotes";

/// A value, and where its file has it.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(inline, with = "T", bound = "T: JsonSchema", description = "")]
pub struct Lined<T> {
    /// What was written.
    pub value: T,
    /// Counted from 1.
    pub line: usize,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Lined<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, referenced, .. } = Spanned::<Option<T>>::deserialize(deserializer)?;
        let empty = || de::Error::custom(format!("{NO_VALUE}, or `[]` for an empty list, or remove the key"));
        Ok(Self { value: value.ok_or_else(empty)?, line: referenced.line() as usize })
    }
}

/// A key that may be left out, but not left empty.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(inline, with = "T", bound = "T: JsonSchema", description = "")]
pub struct Key<T>(pub Option<Lined<T>>);

impl<T> Default for Key<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Key<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Lined::deserialize(deserializer).map(Some).map(Self)
    }
}

impl<T> Key<T> {
    /// Its value, if it was written.
    pub fn value(&self) -> Option<&T> {
        self.0.as_ref().map(|it| &it.value)
    }

    /// Its line, if it was written.
    pub fn line(&self) -> Option<usize> {
        self.line_if(|_| true)
    }

    /// Its line, if it was written with a value that `holds`.
    pub fn line_if(&self, holds: impl FnOnce(&T) -> bool) -> Option<usize> {
        self.0.as_ref().filter(|it| holds(&it.value)).map(|it| it.line)
    }
}

/// A list, which means something else when it is empty than when it is left out.
pub type List<T = String> = Key<Vec<Lined<T>>>;

impl<T> List<T> {
    /// Its entries.
    pub fn entries(&self) -> impl Iterator<Item = &Lined<T>> {
        self.value().into_iter().flatten()
    }

    /// Its line, if it was written and has no entry that `fits`.
    pub fn line_unless_any(&self, fits: impl Fn(&T) -> bool) -> Option<usize> {
        self.line_if(|entries| !entries.iter().any(|entry| fits(&entry.value)))
    }
}

/// Whether a file's rules hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// They do.
    #[default]
    Enforce,
    /// The audit log says what they would forbid, and nothing else changes.
    Report,
}

/// What one file says. A plugin is written as its name, or as its digest.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    /// Whether its rules hold.
    pub mode: Key<Mode>,
    /// The most that any plugin may touch.
    pub ceiling: Ceiling,
    /// The most that any plugin may use.
    pub limits: Limits,
    /// The only places that plugins may come from, beside the allowed marketplaces.
    pub allowed_sources: List,
    /// The only marketplaces that plugins may come from, beside the allowed sources.
    pub allowed_marketplaces: List,
    /// The fingerprints of the only keys that may have signed a plugin.
    pub allowed_signers: List,
    /// The fingerprints of the keys whose updates need no review, if they ask for nothing more.
    pub trusted_signers: List,
    /// The only MCP servers, by URL or command line.
    pub allowed_mcp_servers: List,
    /// Plugins without which every gating event is denied, and which no user can weaken.
    pub required_plugins: List,
    /// Plugins that need no review.
    pub preapproved_plugins: List,
    /// Plugins that may not be installed or run.
    pub banned_plugins: List,
    /// Whether only Wasm may run.
    pub wasm_only: Key<bool>,
    /// Whether a user may let a part run with no sandbox. A ceiling or a limit makes the default no.
    pub allow_unconfined: Key<bool>,
    /// Whether skills may run commands and scripts.
    pub allow_skill_shell: Key<bool>,
    /// The only skills that may: the administrator's own by name, and plugins' as `PLUGIN:SKILL`.
    pub allowed_skill_scripts: List,
    /// A settings file with the administrator's own hooks.
    pub managed_hooks_path: Key<PathBuf>,
    /// Whether only those hooks run, and those of required plugins.
    pub managed_hooks_only: Key<bool>,
    /// Rules on the agent's tool calls.
    pub tool_rules: List<CallRule>,
}

/// Lists of permissions, as a manifest writes them.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "the names are those of a manifest")]
pub struct Ceiling {
    pub read: List,
    pub write: List,
    pub net: List,
    pub env: List,
    pub powers: List,
}

/// Caps on one run of a plugin's code.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How long a hook may take.
    pub hook_seconds: Key<NonZeroU32>,
    /// The memory of a component's call, or of a command with its children.
    pub memory_mib: Key<NonZeroU32>,
    /// A command's processes and threads.
    pub processes: Key<NonZeroU32>,
}

/// The parser's words for common slips, and what to do about each.
const FIXES: &[(&str, &str)] = &[
    ("expected sequence", "write a list, such as `[a, b]`"),
    ("expected mapping", "write its keys below it, indented and each with `: ` before its value"),
    ("invalid u32", "write a whole number, with no quotes or unit"),
    ("unknown anchor", "put a value that starts with `*` in quotes"),
    ("flow sequence", "put a value that holds `${…}` in quotes"),
    ("tabs disallowed", "indent with spaces"),
    ("invalid boolean", "write `true` or `false`, with no quotes"),
    ("mapping values are not allowed", "put a value that holds `: ` in quotes"),
    ("unexpected character: ``", "remove the code fence"),
];

impl Document {
    /// Reads the text of the file at `path`.
    pub fn parse(yaml: &str, path: &Path) -> Result<Self, Diagnostic> {
        let options = serde_saphyr::options! { with_snippet: false };
        // Text that is pasted from a web page has no-break spaces, which YAML takes for letters.
        let yaml = yaml.replace('\u{a0}', " ");
        let document: Option<Self> = serde_saphyr::from_str_with_options(&yaml, options).map_err(|error| {
            let words = error.to_string().replace("cannot deserialize null into string; use Option<String>", NO_VALUE);
            let diagnostic = Diagnostic::error(path, words.split(" at line ").next().unwrap_or_default());
            let fix =
                FIXES.iter().find(|(words, _)| diagnostic.message.contains(words)).map(|(_, fix)| fix.to_string());
            Diagnostic { line: error.location().map(|location| location.line() as usize), fix, ..diagnostic }
        })?;
        // A file that is being written in place is empty for a moment.
        document.ok_or_else(|| Diagnostic::error(path, "is empty").with_fix("write `{}` if it is to have no rules"))
    }
}

/// Whether a folder or URL is `parent` or lies below it, by whole parts of its path.
pub fn lies_within(place: &str, parent: &str) -> bool {
    // git and web servers resolve these, and would leave `parent` by them.
    let decoded = place.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
    let may_climb = decoded.contains(char::is_control) || decoded.split(['/', '\\', '?', '#']).any(|it| it == "..");
    let parent = parent.trim_end_matches('/');
    let rest = place.strip_prefix(parent.strip_suffix(".git").unwrap_or(parent));
    // A repository's name may or may not end in `.git`, but a host's may not grow.
    let has_path = parent.rsplit("://").next().is_some_and(|it| it.contains('/'));
    let rest = rest.map(|rest| rest.strip_prefix(".git").filter(|_| has_path).unwrap_or(rest));
    !may_climb && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_an_error_at_its_line_and_never_a_missing_limit() {
        for (yaml, expected) in [
            ("wasm_only: true\nwasm-only: true", "p.yaml:2: unknown field `wasm-only`"),
            ("ceiling:\n  network: []", "p.yaml:2: unknown field `network`"),
            ("allowed_sources:\nwasm_only: true", "a value is missing"),
            ("wasm_only: true\nwasm_only: false", "p.yaml:2: "),
            ("wasm_only: true\n---\nmode: report", "p.yaml"),
            ("limits: {hook_seconds: 0}", "nonzero"),
            ("banned_plugins: spy", "write a list"),
            ("ceiling:", "write its keys below it"),
            ("limits: {hook_seconds: 20s}", "write a whole number"),
            ("ceiling: {net: [*.example.com]}", "in quotes"),
            ("ceiling: {read: [${workspace}]}", "in quotes"),
            ("ceiling:\n\tnet: []", "indent with spaces"),
            ("# nothing yet\n", "is empty"),
            ("wasm_only: 'true'", "write `true` or `false`"),
            ("```yaml\nwasm_only: true\n```", "remove the code fence"),
            ("tool_rules:\n- id: a\n  condition:\n  action: deny", "p.yaml:3: a value is missing"),
            ("tool_rules:\n- id: a\n  reason: No: ask first", "in quotes"),
        ] {
            let message = Document::parse(yaml, "p.yaml".as_ref()).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn no_break_spaces_are_spaces() {
        let document = Document::parse("limits:\n\u{a0}\u{a0}processes:\u{a0}8\u{a0}", "p.yaml".as_ref()).unwrap();
        assert_eq!(document.limits.processes.value().map(|it| it.get()), Some(8));
    }

    #[test]
    fn a_place_lies_within_another_by_whole_parts() {
        for (place, parent, expected) in [
            ("https://git.example/acme/a.git//kit", "https://git.example/acme/", true),
            ("https://git.example/acme/a.git//kit", "https://git.example/acme/a", true),
            ("https://git.example/acme/a", "https://git.example/acme/a.git", true),
            ("/opt/plugins/a", "/opt/plugins", true),
            ("https://git.example/acme-fans/a", "https://git.example/acme", false),
            ("https://git.example.git/a", "https://git.example", false),
            ("https://git.example@other.example/a", "https://git.example", false),
            ("https://git.example/acme/../other/a", "https://git.example/acme", false),
            ("https://git.example/acme/%2E%2e/other/a", "https://git.example/acme", false),
        ] {
            assert_eq!(lies_within(place, parent), expected, "{place}");
        }
    }
}

//! Lists of rules, and what an agent or skill may use under them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::rule::{InvalidRule, Subject, ToolRule};
use super::{Use, canonical_name};

/// Rules, as in `tools: Read, Bash(git *)`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolList(pub Vec<ToolRule>);

impl ToolList {
    /// Whether the rules cover all of the call: each command in a shell line, for one. In doubt they do not.
    pub fn allows(&self, call: &Use<'_>) -> bool {
        let rules = || self.about(call.tool);
        rules().any(ToolRule::is_whole)
            || match Subject::of(call) {
                Subject::Commands(commands) if !commands.is_empty() => commands.iter().all(|command| {
                    let text = command.text();
                    !command.writes_file && rules().any(|rule| rule.covers_command(&text))
                }),
                subject => rules().any(|rule| rule.covers(&subject, call)),
            }
    }

    /// Rewrites the text between each rule's brackets, as to fill in variables.
    pub fn map_specifiers(&mut self, change: impl Fn(&str) -> String) {
        self.0.iter_mut().for_each(|rule| rule.map_specifier(&change));
    }

    fn about<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a ToolRule> {
        self.0.iter().filter(move |rule| rule.names(tool))
    }
}

impl FromStr for ToolList {
    type Err = InvalidRule;

    /// Reads rules that commas or spaces separate, with or without quotes and square brackets.
    fn from_str(written: &str) -> Result<Self, InvalidRule> {
        let written = written.trim();
        let written = written.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(written);
        let (mut words, mut start, mut depth) = (Vec::new(), 0, 0_usize);
        for (at, c) in written.char_indices() {
            match c {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ if depth > 0 => {}
                // In `Bash (git *)` the bracket belongs to the word before it.
                ' ' if written[at + 1..].starts_with('(') => {}
                _ if c.is_whitespace() || ",;\"'".contains(c) => {
                    words.push(&written[start..at]);
                    start = at + c.len_utf8();
                }
                _ => {}
            }
        }
        words.push(&written[start..]);
        // Read as a list, "everything except Bash" would allow Bash.
        let negates =
            |word: &&str| ["but", "except", "no", "not", "without"].iter().any(|n| n.eq_ignore_ascii_case(word));
        if depth > 0 || words.iter().any(|word| negates(word) || word.ends_with(':')) {
            return Err(InvalidRule(written.into()));
        }
        words.into_iter().filter(|word| !word.is_empty()).map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for ToolList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToolRule::to_string).collect::<Vec<_>>().join(", "))
    }
}

/// The limits on the tools of an agent or skill. The default has none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolAccess {
    /// All that it may use, or `None` for whatever its parent may.
    pub only: Option<ToolList>,
    /// What it may not use, whatever `only` says.
    pub except: ToolList,
    /// Whether its shell may run only programs that read.
    pub read_only_shell: bool,
}

/// Programs that only read, and the one option that would make one of them write.
static READ_ONLY_SHELL: LazyLock<ToolAccess> = LazyLock::new(|| {
    let programs = "basename,cat,cd,cut,diff,dirname,du,echo,git blame,git diff,git log,git ls-files,git rev-parse,\
                    git show,git status,grep,head,jq,ls,pwd,stat,tail,tr,wc";
    let rules: String = programs.split(',').map(|program| format!("Bash({program} *) ")).collect();
    ToolAccess { only: Some(known(&rules)), except: known("Bash(git * --output*)"), read_only_shell: false }
});

impl ToolAccess {
    /// Whether the call may be made.
    pub fn permits(&self, call: &Use<'_>) -> bool {
        self.only.as_ref().is_none_or(|only| only.allows(call))
            && !self.except.0.iter().any(|rule| rule.may_match(call))
            && (!self.read_only_shell || canonical_name(call.tool) != "Bash" || READ_ONLY_SHELL.permits(call))
    }

    /// Whether some call of this tool may be made, so that a model should be offered it.
    pub fn offers(&self, tool: &str) -> bool {
        let has_use = |rule: &ToolRule| rule.is_whole() || rule.listed_names().next().is_some();
        self.only.as_ref().is_none_or(|only| only.about(tool).any(has_use))
            && !self.except.about(tool).any(ToolRule::is_whole)
    }

    /// Whether it may start the named agent: `Agent` allows any, `Agent(a, b)` those two and `Agent()` none.
    pub fn may_start(&self, agent: &str) -> bool {
        let input = serde_json::json!({ "subagent_type": agent });
        self.permits(&Use { tool: "Agent", input: &input, cwd: "/".as_ref(), home: None })
    }

    /// Rewrites the text between each rule's brackets, as to fill in variables.
    pub fn map_specifiers(&mut self, change: impl Fn(&str) -> String) {
        self.only.iter_mut().chain([&mut self.except]).for_each(|list| list.map_specifiers(&change));
    }

    /// Takes away the tools that change files.
    pub(crate) fn restrict_to_reading(&mut self) {
        self.read_only_shell = true;
        self.except.0.extend(known("Edit Write NotebookEdit").0);
    }
}

fn known(list: &str) -> ToolList {
    list.parse().expect("the lists in this file are well formed")
}

impl fmt::Display for ToolAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.only {
            None => f.write_str("all tools")?,
            Some(only) if only.0.is_empty() => f.write_str("no tools")?,
            Some(only) => write!(f, "only {only}")?,
        }
        if !self.except.0.is_empty() {
            write!(f, ", except {}", self.except)?;
        }
        f.write_str(if self.read_only_shell { "; its shell can only read" } else { "" })
    }
}

//! Tells placeholders from prices and from sample code, which must stay as written.
//!
//! No syntax marks the difference, so this goes by what a reader would: the words around a `$1`,
//! the language of its block, and whether the file says that it takes arguments.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Signature;
use super::layout::{Kind, Layout};
use super::placeholder::{self, Meaning, Placeholder};

/// How far to look along a line, in bytes. It bounds the work for each placeholder.
const REACH: usize = 160;

/// So many prices make a text about money, and so many examples a text about writing plugins.
const MANY: usize = 3;

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {
        $($(#[$doc])* static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the patterns in this file are valid"));)*
    };
}

patterns! {
    /// What follows the first digit of a price.
    PRICE_END = concat!(
        r"^(?:[.,][0-9]|[-–][0-9]|\+(?-u:\B)|(?i-u:[kmb]|bn|mm)(?-u:\b)",
        r#"|(?i-u: ?/ ?(?:1?[km]|day|gb|hour|hr|min|mo|month|seat|user|week|year|yr)(?:[ ,;:)|*!?"]|\.?$|\. )"#,
        r"| (?:a (?:day|month|week|year)|apiece|billion|dollars?|each|million|off|per|usdc?)\b))",
    );
    /// What comes just before a price.
    PRICE_START = r"(?i-u)(?:~|\bUS|\b(?:charges|costs|costing|priced at|spend|worth) (?:about |just |only )?)$";
    /// Talk of money that no price has followed yet.
    MONEY = r"(?i-u:\b(?:budget|cheap|cost|credits|fees?\b|fund|pay\b|price|pricing|spend))[^$]*$";
    /// A line of a language in which `$1` means something else: SQL, awk, a regular expression.
    OTHER_LANGUAGE = concat!(
        r"(?-u)\b(?:SELECT|INSERT|UPDATE|DELETE|WHERE|VALUES|LIMIT)\b|(?i:\b(?:where|and) \w+ ?= ?\$)",
        r"|\{ ?print|(?i:replace|regex|rewrite\b)",
    );
    /// The start of a program in quotes, within a shell line.
    QUOTED_PROGRAM = r#"(?-u:\b)(?:g?awk|perl|sed) (?:[^'"|]|'[^']*')*(?:'[^']*|"[^"]*)$"#;
    /// A script or function, which has arguments of its own.
    SCRIPT = r"(?m)(?-u:^\s*(?:#!/|function \w|[\w-]+ ?\(\)\s*\{))|awk [^'\n]*'[^'\n]*$";
    /// Part of a skill's, a command's or a plugin's own files.
    EXTENSION_FILE = r#"(?m-u)^\s*(?:description|argument-hint|allowed-tools):|"(?:command|hooks|mcpServers)":"#;
}

/// What one `$N` says about the file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// It is an argument.
    Argument,
    /// It is an argument if that position is one elsewhere in the file.
    Follower,
    Literal,
}

struct Judge<'a> {
    body: &'a str,
    layout: &'a Layout,
    is_command: bool,
    declares_arguments: bool,
    uses_whole: bool,
    is_about_money: bool,
    is_about_plugins: bool,
    /// The variables that sample code sets for itself.
    assigned: BTreeSet<&'a str>,
    /// The blocks that are scripts, by their place in the layout.
    scripts: BTreeSet<usize>,
}

/// The placeholders outside commands that the author meant as such.
pub(super) fn meant<'a>(body: &'a str, layout: &Layout, signature: Signature<'_>) -> Vec<Placeholder<'a>> {
    let is_ours = |found: &Placeholder<'_>| match &found.meaning {
        Meaning::Variable(name) => ["CLAUDE_", "MUSE_", "PLUGIN_", "SKILL_"].iter().any(|p| name.starts_with(p)),
        _ => true,
    };
    let kind = |found: &Placeholder<'_>| layout.code_at(found.range.start).map(|index| layout.code[index].kind);
    let all: Vec<_> = placeholder::find(body, signature.names)
        .filter(|found| is_ours(found) && kind(found) != Some(Kind::Command))
        .collect();
    let judge = Judge::new(body, layout, signature, &all);
    let readings: Vec<_> = all.iter().map(|found| judge.read(found)).collect();
    let certain =
        all.iter().zip(&readings).filter(|(found, reading)| **reading == Reading::Argument && !found.is_escaped);
    let mut positions: BTreeSet<_> = certain.filter_map(|(found, _)| found.meaning.position()).collect();
    // `$5` with no `$3` or `$4` before it is no fifth argument.
    let gap = (3..=9).find(|number| !positions.contains(&(number - 1)) && !positions.contains(&(number - 2)));
    positions.retain(|&number| gap.is_none_or(|gap| number < gap) || (number <= 3 && judge.declares_arguments));
    let is_meant = |found: &Placeholder<'_>, reading| match (found.meaning.position(), reading) {
        (_, Reading::Literal) => false,
        (Some(0), Reading::Follower) => positions.contains(&0),
        (Some(number), Reading::Follower) => positions.range(number - 1..).next().is_some(),
        (Some(number), _) if !found.has_braces && !found.is_escaped => positions.contains(&number),
        _ => true,
    };
    all.into_iter().zip(readings).filter(|(found, reading)| is_meant(found, *reading)).map(|(found, _)| found).collect()
}

impl<'a> Judge<'a> {
    fn new(body: &'a str, layout: &'a Layout, signature: Signature<'_>, all: &[Placeholder<'_>]) -> Self {
        let (numbers, named): (Vec<_>, Vec<_>) = all.iter().partition(|found| found.meaning.position().is_some());
        let blocks = |found: &[&Placeholder<'_>], kinds: &[Kind], pattern: &LazyLock<Regex>| {
            let mut blocks: BTreeSet<_> = found.iter().filter_map(|found| layout.code_at(found.range.start)).collect();
            blocks.retain(|&index| {
                let code = &layout.code[index];
                kinds.contains(&code.kind) && pattern.is_match(&body[code.range.clone()])
            });
            blocks
        };
        let declares_arguments = signature.has_hint || !signature.names.is_empty();
        let examples = blocks(&all.iter().collect::<Vec<_>>(), &[Kind::Data, Kind::Plain], &EXTENSION_FILE);
        Self {
            body,
            layout,
            is_command: signature.is_command,
            declares_arguments,
            uses_whole: named.iter().any(|found| found.meaning == Meaning::Whole),
            is_about_money: numbers.iter().filter(|found| is_price(body, found)).count() >= MANY,
            is_about_plugins: !declares_arguments && examples.len() >= MANY,
            assigned: layout.code.iter().flat_map(|code| assigned(&body[code.range.clone()])).collect(),
            scripts: blocks(&numbers, &[Kind::Shell, Kind::Plain], &SCRIPT),
        }
    }

    fn read(&self, found: &Placeholder<'_>) -> Reading {
        let code = self.layout.code_at(found.range.start);
        let kind = code.map(|index| self.layout.code[index].kind);
        let is_literal = match &found.meaning {
            Meaning::Position(_) => return self.read_position(found, code),
            // In a block, the backslash is part of the sample.
            _ if found.is_escaped => kind.is_some_and(|kind| kind != Kind::Span),
            Meaning::Variable(name) if name.contains("SKILL_") && !self.assigned.contains(&**name) => false,
            _ if self.is_about_plugins => true,
            Meaning::Variable(name) => {
                self.assigned.contains(&**name)
                    || (!found.has_braces && matches!(kind, Some(Kind::Data | Kind::Program)))
            }
            Meaning::Named(_) => kind == Some(Kind::Program),
            Meaning::Whole | Meaning::Index(_) => false,
        };
        if is_literal { Reading::Literal } else { Reading::Argument }
    }

    fn read_position(&self, found: &Placeholder<'_>, code: Option<usize>) -> Reading {
        let (before, after) = around(self.body, found);
        if self.is_about_plugins || is_price(self.body, found) || after.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Reading::Literal;
        }
        let is_in_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let argument_if = |certain: bool| if certain { Reading::Argument } else { Reading::Follower };
        let Some(index) = code else {
            let may_be_price = self.is_about_money || before.trim_end().ends_with('|') || MONEY.is_match(before);
            return match found.has_braces || self.declares_arguments {
                true => Reading::Argument,
                false if may_be_price => Reading::Literal,
                false => argument_if(!is_in_word),
            };
        };
        let code = &self.layout.code[index];
        let nearby =
            code.range.start.max(found.range.start - before.len())..code.range.end.min(found.range.end + after.len());
        let nearby = &self.body[nearby];
        if found.is_escaped
            || self.scripts.contains(&index)
            || OTHER_LANGUAGE.is_match(nearby)
            || QUOTED_PROGRAM.is_match(before)
        {
            return Reading::Literal;
        }
        match code.kind {
            Kind::Span if self.body[code.range.clone()].starts_with("```") => Reading::Follower,
            // A skill that shows `$1` by itself is more often explaining it than using it.
            Kind::Span => {
                let stands_alone = nearby.trim_matches('`').len() == found.range.len();
                argument_if(!is_in_word && (self.declares_arguments || self.is_command || !stands_alone))
            }
            Kind::Shell => {
                argument_if(self.declares_arguments && !self.uses_whole && found.meaning != Meaning::Position(0))
            }
            Kind::Plain => Reading::Follower,
            Kind::Data | Kind::Program | Kind::Command => Reading::Literal,
        }
    }
}

/// The names in lines such as `PLUGIN_ROOT=…`.
fn assigned(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(|line| Some(line.trim_start().trim_start_matches("export ").split_once('=')?.0))
}

fn is_price(body: &str, found: &Placeholder<'_>) -> bool {
    let (before, after) = around(body, found);
    !found.has_braces && (found.range.len() > "$1".len() || PRICE_END.is_match(after) || PRICE_START.is_match(before))
}

/// The rest of a placeholder's line, on either side.
fn around<'a>(body: &'a str, found: &Placeholder<'_>) -> (&'a str, &'a str) {
    let before = &body[body.ceil_char_boundary(found.range.start.saturating_sub(REACH))..found.range.start];
    let after = &body[found.range.end..body.floor_char_boundary(found.range.end + REACH)];
    (before.rsplit('\n').next().unwrap_or(before), after.split('\n').next().unwrap_or(after))
}

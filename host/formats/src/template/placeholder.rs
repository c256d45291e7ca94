//! What has the form of a placeholder, whether or not it is meant as one.

use std::borrow::Cow;
use std::ops::Range;

use crate::options;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Meaning<'a> {
    /// `$ARGUMENTS`
    Whole,
    /// `$ARGUMENTS[N]`
    Index(usize),
    /// `$name`, for the position that `arguments` gives it.
    Named(usize),
    /// `$N` or `${N}`
    Position(usize),
    /// `$NAME`, `${NAME}` or `${user_config.KEY}`
    Variable(Cow<'a, str>),
}

impl Meaning<'_> {
    pub fn position(&self) -> Option<usize> {
        if let Self::Position(number) = self { Some(*number) } else { None }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Placeholder<'a> {
    pub range: Range<usize>,
    pub meaning: Meaning<'a>,
    pub has_braces: bool,
    /// What follows `:-` in `${NAME:-default}`.
    pub default: Option<&'a str>,
    /// Whether a backslash comes before it.
    pub is_escaped: bool,
}

/// All placeholders in `text`, in order.
pub(super) fn find<'a>(text: &'a str, names: &[String]) -> impl Iterator<Item = Placeholder<'a>> {
    memchr::memchr_iter(b'$', text.as_bytes()).filter_map(move |start| at(text, start, names))
}

/// The placeholder whose `$` is at `start`.
pub(super) fn at<'a>(text: &'a str, start: usize, names: &[String]) -> Option<Placeholder<'a>> {
    let has_braces = text[start + 1..].starts_with('{');
    let rest = &text[start + 1 + usize::from(has_braces)..];
    let is_number = rest.starts_with(|c: char| c.is_ascii_digit());
    let (name, mut rest) = take(rest, |c| match is_number {
        true => c.is_ascii_digit(),
        false => c.is_ascii_alphanumeric() || c == '_' || (has_braces && matches!(c, '.' | '-')),
    });
    let index = rest.strip_prefix('[').and_then(|rest| {
        let (digits, rest) = take(rest, |c| c.is_ascii_digit());
        Some((digits.parse().ok()?, rest.strip_prefix(']')?))
    });
    let meaning = match (name, index) {
        ("", _) => return None,
        ("ARGUMENTS", Some((index, after))) => {
            rest = after;
            Meaning::Index(index)
        }
        ("ARGUMENTS" | "ARGUMENT", _) => Meaning::Whole,
        _ if is_number => Meaning::Position(name.parse().ok()?),
        _ => match (names.iter().position(|known| known == name), name.split_once('.')) {
            (Some(index), _) => Meaning::Named(index),
            (None, Some(("user_config" | "option", key))) => Meaning::Variable(options::variable_name(key).into()),
            (None, _) => Meaning::Variable(name.into()),
        },
    };
    let mut default = None;
    if has_braces {
        if let Some(after) = rest.strip_prefix(":-") {
            let (written, after) = take(after, |c| !matches!(c, '}' | '$' | '\n' | '`'));
            (default, rest) = (Some(written), after);
        }
        rest = rest.strip_prefix('}')?;
    }
    let is_escaped = text[..start].ends_with('\\');
    Some(Placeholder { range: start..text.len() - rest.len(), meaning, has_braces, default, is_escaped })
}

fn take(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

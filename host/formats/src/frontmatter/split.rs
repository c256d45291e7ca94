//! Finds a header and its fields by their lines.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::{TOOL_KEYS, yaml};
use crate::text;

/// The most fields in a header. Published ones have a dozen at most.
const MAX_FIELDS: usize = 1000;

/// Keys that start a field even where YAML would not see one: indented by mistake, with no space
/// after the colon, or amid a description that runs over several lines. So do [`TOOL_KEYS`].
const KNOWN_KEYS: &[&str] = &[
    "argument-hint",
    "color",
    "description",
    "disable-model-invocation",
    "hooks",
    "license",
    "max-turns",
    "metadata",
    "model",
    "name",
    "permission-mode",
    "read-only",
    "user-invocable",
];

/// The opening `---` has no partner.
pub(super) struct Unclosed;

/// Where the header's text lies and where the body starts, if the file opens with `---`.
pub(super) fn header(text: &str) -> Option<Result<(Range<usize>, usize), Unclosed>> {
    let is_rule = |line: &str| line.starts_with("---") && line.trim_end().bytes().all(|byte| byte == b'-');
    let rest = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // Generators and licence checkers put a comment first.
    let rest =
        rest.strip_prefix("<!--").and_then(|rest| rest.split_once("-->")).map_or(rest, |(_, rest)| rest.trim_start());
    let mut lines = rest.split_inclusive('\n');
    let start = text.len() - rest.len() + lines.next().filter(|line| is_rule(line))?.len();
    let mut end = start;
    for line in lines {
        if is_rule(line) {
            return Some(Ok((start..end, end + line.len())));
        }
        end += line.len();
    }
    Some(Err(Unclosed))
}

/// The line of a field that was meant for a header, near the top of a file that has none.
pub(super) fn stray_field(text: &str) -> Option<usize> {
    // A fence on the first line wraps the whole file, as when it is pasted from a chat. A later one holds an example.
    let lines = text.lines().zip(1..=20).take_while(|&(line, number)| number == 1 || !line.starts_with("```"));
    let mut follows_rule = false;
    for (line, number) in lines {
        let key = key_and_value(line).map_or("", |(key, _)| key);
        if TOOL_KEYS.contains(&key) || key == "disallowedTools" || (follows_rule && KNOWN_KEYS.contains(&key)) {
            return Some(number);
        }
        follows_rule = line.trim() == "---";
    }
    None
}

pub(super) fn same_key(one: &str, other: &str) -> bool {
    one == other || letters(one).eq(letters(other))
}

fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(|byte| !matches!(byte, b'-' | b'_' | b' ')).map(|byte| byte.to_ascii_lowercase())
}

/// Which of [`TOOL_KEYS`] the author meant by `key`.
pub(super) fn tool_key(key: &str) -> Option<&'static str> {
    // Nearly every slip has all of these letters, and few other keys do.
    if !key.contains(['l', 'L']) || !key.contains(['t', 'T']) || !key.contains(['o', 'O']) {
        return None;
    }
    let exact = TOOL_KEYS.into_iter().find(|&known| known == key || known.strip_suffix('s') == Some(key));
    exact.or_else(|| text::nearest(key, TOOL_KEYS))
}

/// Words between commas or spaces. A comma within braces belongs to a glob.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut in_braces = false;
    let separates = |c: char| {
        in_braces = (in_braces || c == '{') && c != '}';
        !in_braces && (c == ',' || c.is_whitespace())
    };
    text.split(separates).filter(|word| !word.is_empty()).map(Into::into).collect()
}

/// One key and its value.
pub(super) struct Field<'a> {
    pub key: Cow<'a, str>,
    pub line: usize,
    content: Content<'a>,
}

enum Content<'a> {
    /// All from the colon to the next field.
    Typed(&'a str),
    Parsed(Value),
}

/// Cuts a header into fields.
pub(super) fn fields(header: &str, first_line: usize) -> Result<Vec<Field<'_>>, yaml::Error> {
    let mut fields: Vec<Field<'_>> = Vec::with_capacity(8);
    let (mut value_start, mut end) = (0, 0);
    // Whether the last field is plain text, and whether it has run on with no indentation.
    let (mut is_plain, mut runs_on) = (false, false);
    // The fields with a further line that looks like a limit on tools, and that line.
    let mut suspects = Vec::new();
    for (line, number) in header.split_inclusive('\n').zip(first_line..) {
        end += line.len();
        let is_indented = line.starts_with(char::is_whitespace);
        let start = key_and_value(line.trim_start()).filter(|&(key, value)| {
            let is_known = || KNOWN_KEYS.iter().any(|known| same_key(key, known)) || tool_key(key).is_some();
            let is_regular = !runs_on && !matches!(key, "user" | "assistant") && !key.contains(' ');
            match is_indented {
                true => is_plain && is_known(),
                false => (is_regular && value.chars().next().is_none_or(char::is_whitespace)) || is_known(),
            }
        });
        if let Some((key, value)) = start {
            if fields.len() == MAX_FIELDS {
                return Err(too_many_fields());
            }
            value_start = end - value.len();
            let value = value.trim();
            is_plain = !value.is_empty() && !value.starts_with(['|', '>', '{', '#', '&']);
            runs_on = value.starts_with('"') && !value[1..].contains('"');
            fields.push(Field { key: key.into(), line: number, content: Content::Typed("") });
        } else if line.starts_with('#') && !runs_on {
            continue;
        } else if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            let Some(last) = fields.len().checked_sub(1) else { return whole(header, first_line) };
            runs_on |= !is_indented && !line.starts_with(['-', ']', '}']);
            if looks_like_tool_key(line) && suspects.last().is_none_or(|&(index, _)| index != last) {
                suspects.push((last, number));
            }
        }
        if let Some(field) = fields.last_mut() {
            field.content = Content::Typed(&header[value_start..end]);
        }
    }
    // An alias may point into another field. If the whole is not YAML, each field may still be read.
    if yaml::may_have_anchor(header) {
        match whole(header, first_line) {
            Err(error) if !error.is_past_limit => {}
            read => return read,
        }
    }
    match suspects.into_iter().find(|&(index, _)| fields[index].value().is_err()) {
        Some((index, number)) => {
            let message = format!("this limit on tools runs into `{}`; start its line with its key", fields[index].key);
            Err(yaml::Error { line: number - first_line + 1, ..yaml::Error::new(message) })
        }
        None => Ok(fields),
    }
}

/// Whether a line would give a limit on tools but for what surrounds its key.
fn looks_like_tool_key(line: &str) -> bool {
    let key = line.split_once(':').map_or("", |(key, _)| key.trim_matches(|c: char| !c.is_ascii_alphabetic()));
    !key.contains(' ') && (key.ends_with("tools") || key.ends_with("Tools"))
}

/// Reads a header that only a YAML parser can cut up.
fn whole(header: &str, first_line: usize) -> Result<Vec<Field<'static>>, yaml::Error> {
    let Value::Object(map) = yaml::parse(header)? else { return Err(yaml::Error::new("it has no `key: value` lines")) };
    if map.len() > MAX_FIELDS {
        return Err(too_many_fields());
    }
    let field = |(key, value): (String, Value)| {
        let line = first_line + header.lines().position(|line| line.trim_start().starts_with(&key)).unwrap_or(0);
        Field { key: key.into(), line, content: Content::Parsed(value) }
    };
    Ok(map.into_iter().map(field).collect())
}

fn too_many_fields() -> yaml::Error {
    yaml::Error::new(format!("it has more than {MAX_FIELDS} fields"))
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let end = line.find(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.' | ' ' | '"' | '\''))?;
    let key = line[..end].trim_end().trim_matches(['"', '\'']);
    let value = line[end..].strip_prefix([':', '：'])?;
    (!key.is_empty() && !key.starts_with('-')).then_some((key, value))
}

impl Field<'_> {
    pub fn value(&self) -> Result<Value, yaml::Error> {
        match &self.content {
            Content::Parsed(value) => Ok(value.clone()),
            Content::Typed(typed) => {
                let mut map = yaml::parse(&yaml::indented_with_spaces(format!("key: {typed}")))?;
                match map.as_object().map(serde_json::Map::len) {
                    Some(1) => Ok(map["key"].take()),
                    _ => Err(yaml::Error::new("its further lines are not indented")),
                }
            }
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        let typed = match &self.content {
            Content::Typed(typed) => typed.trim(),
            Content::Parsed(value) => return yaml::scalar_text(value).unwrap_or_else(|| value.to_string()).into(),
        };
        if let Some(text) = one_line_text(typed) {
            return text.into();
        }
        match self.value().ok().as_ref().and_then(yaml::scalar_text) {
            Some(text) => text.into(),
            None => {
                let unquoted = ['"', '\''].iter().find_map(|&quote| {
                    typed.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.ends_with(quote))
                });
                let lines = unquoted.unwrap_or(typed).trim_start_matches(['|', '>']).lines();
                lines.map(str::trim).collect::<Vec<_>>().join("\n").into()
            }
        }
    }

    /// The text of a list, with commas between its items. `None` for a value of another shape.
    pub fn list(&self) -> Option<Cow<'_, str>> {
        if let Content::Typed(typed) = &self.content
            && let Some(text) = one_line_text(typed.trim())
        {
            return Some(text.into());
        }
        match self.value() {
            Ok(Value::Array(items)) => {
                Some(items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(", ").into())
            }
            Ok(Value::Object(_)) => None,
            // Prose that follows a list would add the tools that it mentions.
            Err(_) if self.text().contains('\n') => None,
            _ => Some(self.text()),
        }
    }

    pub fn ends_in_comment(&self) -> bool {
        matches!(&self.content, Content::Typed(typed) if is_plain(typed.trim()) && without_comment(typed) != *typed)
    }
}

/// The text of the usual value: one line, plain or in quotes with no escapes.
fn one_line_text(typed: &str) -> Option<&str> {
    if typed.contains('\n') {
        return None;
    }
    if is_plain(typed) {
        return Some(without_comment(typed).trim_end());
    }
    let quote = typed.bytes().next().filter(|quote| matches!(quote, b'"' | b'\''))?;
    let inner = typed[1..].strip_suffix(char::from(quote))?;
    memchr::memchr2(quote, b'\\', inner.as_bytes()).is_none().then_some(inner)
}

fn is_plain(typed: &str) -> bool {
    !typed.starts_with(['"', '\'', '|', '>', '#', '!', '[', '{']) && !typed.starts_with("- ") && !typed.contains('\n')
}

fn without_comment(typed: &str) -> &str {
    let starts_comment = |&at: &usize| typed[..at].ends_with([' ', '\t']);
    &typed[..memchr::memchr_iter(b'#', typed.as_bytes()).find(starts_comment).unwrap_or(typed.len())]
}

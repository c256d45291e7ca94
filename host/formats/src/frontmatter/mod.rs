//! The YAML header of a Markdown file, read as its author meant it.
//!
//! Many published headers are not valid YAML: a description holds `: `, or a hint reads
//! `[a] [b]`. So a header is first cut into fields by its lines, and each field is read alone when
//! it is wanted. One odd line then costs nothing else, and most fields never need a YAML parser.

mod split;
mod yaml;

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;

use self::split::{Field, same_key};
use crate::diagnostic::Diagnostic;
use crate::text;
use crate::tool::{ToolAccess, ToolList};

/// The most bytes in a header. The largest published one has 9 KB.
const MAX_HEADER_BYTES: usize = 256 << 10;

/// The keys that limit tools. None of them may be overlooked, as that would allow every tool.
const TOOL_KEYS: [&str; 3] = ["tools", "allowed-tools", "disallowed-tools"];

/// A Markdown file, cut into its header and its body.
pub(crate) struct Document<'a> {
    pub path: &'a Path,
    /// The text between the `---` lines, if there are any.
    pub header: Option<&'a str>,
    pub body: &'a str,
    /// The file's text up to the body.
    before_body: &'a str,
    fields: Vec<Field<'a>>,
}

/// The text with `\n` for each line break, however it was saved.
pub(crate) fn with_unix_lines(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// Whether this start of a file holds a whole header, and a description that needs no more of the body.
pub(crate) fn has_whole_header(start: &str) -> bool {
    matches!(split::header(start), Some(Ok((header, _))) if start[header.clone()].contains("description:"))
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, path: &'a Path) -> Result<Self, Diagnostic> {
        let Some(found) = split::header(text) else {
            return match split::stray_field(text) {
                Some(line) => Err(Diagnostic::error(path, "this field is outside the frontmatter")
                    .at_line(line)
                    .with_fix("start the file with a line of `---`, and put another after the last field")),
                None => Ok(Self { path, header: None, body: text, before_body: "", fields: Vec::new() }),
            };
        };
        let (range, end) = found.map_err(|split::Unclosed| {
            Diagnostic::error(path, "the frontmatter never ends").at_line(1).with_fix("close it with a line of `---`")
        })?;
        if range.len() > MAX_HEADER_BYTES {
            let limit = MAX_HEADER_BYTES >> 10;
            return Err(Diagnostic::error(path, format!("the frontmatter is larger than the limit of {limit} KiB")));
        }
        let (header, first_line) = (&text[range.clone()], line_after(&text[..range.start]));
        let fields = split::fields(header, first_line).map_err(|error| error.diagnostic(path, first_line))?;
        Ok(Self { path, header: Some(header), body: &text[end..], before_body: &text[..end], fields })
    }

    /// The line on which the body starts.
    pub fn body_line(&self) -> usize {
        line_after(self.before_body)
    }

    /// Each key as written, with its line.
    pub fn keys(&self) -> impl Iterator<Item = (&str, usize)> {
        self.fields.iter().map(|field| (&*field.key, field.line))
    }

    /// A problem at the line of `key`.
    pub fn at(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.at_line(self.field(key).map_or(1, |field| field.line))
    }

    /// Keys match in any case, with or without `-` and `_`. Of two, the last counts.
    fn field(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.iter().rfind(|field| same_key(&field.key, key))
    }

    /// A field as text, unless it is absent or blank. One that YAML would read as a list, or not
    /// at all, is taken as typed.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.field(key)?.text().trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// A field's words, from a list or from text with commas or spaces.
    pub fn words(&self, key: &str) -> Vec<String> {
        match self.field(key).map(|field| (field, field.value())) {
            None => Vec::new(),
            Some((_, Ok(Value::Array(items)))) => items.iter().filter_map(yaml::scalar_text).collect(),
            Some((field, _)) => split::words(&field.text()),
        }
    }

    /// A field with a structure of its own.
    pub fn value(&self, key: &str) -> Result<Option<Value>, Diagnostic> {
        let read = |field: &Field<'_>| field.value().map_err(|error| error.diagnostic(self.path, field.line));
        Ok(self.field(key).map(read).transpose()?.filter(|value| !value.is_null()))
    }

    /// A field that says yes or no.
    pub fn flag(&self, key: &str) -> Result<Option<bool>, Diagnostic> {
        self.parsed(key, "write true or false", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    /// A field that `read` must understand.
    pub fn parsed<T>(&self, key: &str, fix: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Diagnostic> {
        let unknown = |text| self.at(key, Diagnostic::error(self.path, format!("`{key}` cannot be `{text}`")));
        self.text(key).map(|text| read(&text).ok_or_else(|| unknown(text).with_fix(fix))).transpose()
    }

    /// The list under one of [`TOOL_KEYS`], or under a slip of the finger for it.
    pub fn tools(&self, key: &str) -> Result<Option<ToolList>, Diagnostic> {
        let mut found: Option<ToolList> = None;
        for field in self.fields.iter().filter(|field| split::tool_key(&field.key) == Some(key)) {
            let unreadable = |cause: &dyn std::fmt::Display| {
                Diagnostic::error(self.path, format!("`{}` cannot be read: {cause}", field.key))
                    .at_line(field.line)
                    .with_fix("list the tools once, with commas between them")
            };
            let list = field.list().ok_or_else(|| unreadable(&"it is not a list of names"))?;
            let list = list.parse().map_err(|error| unreadable(&error))?;
            if found.as_ref().is_some_and(|earlier| *earlier != list) {
                return Err(unreadable(&"it is given twice, and the two differ"));
            }
            found = Some(list);
        }
        Ok(found)
    }

    /// The limits on tools, given the list of all that may be used.
    pub fn access(&self, only: Option<ToolList>) -> Result<ToolAccess, Diagnostic> {
        let except = self.tools("disallowed-tools")?.unwrap_or_default();
        let shell =
            self.parsed("bash", "write read-only, or remove it", |text| same_key(text, "read-only").then_some(()))?;
        let mut access = ToolAccess { only, except, read_only_shell: shell.is_some() };
        if self.flag("read-only")? == Some(true) {
            access.restrict_to_reading();
        }
        Ok(access)
    }

    /// Warns of each key that was taken for a limit on tools, though no agent spells it so.
    pub fn misspelt_tool_keys(&self, access: &ToolAccess) -> impl Iterator<Item = Diagnostic> {
        self.fields.iter().filter_map(move |field| {
            let meant =
                split::tool_key(&field.key).filter(|&key| key != field.key && field.key != "disallowedTools")?;
            let message = format!("`{}` is taken to mean `{meant}`, so this can use {access}", field.key);
            let fix = format!("write `{meant}`, as other agents ignore this spelling");
            Some(Diagnostic::warning(self.path, message).at_line(field.line).with_fix(fix))
        })
    }

    /// The description, or else the body's first paragraph.
    pub fn description(&self) -> String {
        self.text("description").unwrap_or_else(|| {
            let lines = self.body.lines().map(|line| line.trim_start_matches('#').trim());
            lines.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
        })
    }

    /// What loads here, but would be lost on an agent with a strict YAML parser, or is lost on all.
    pub fn lints(&self, known: &[&str]) -> Vec<Diagnostic> {
        let mut lints = Vec::new();
        for (index, field) in self.fields.iter().enumerate() {
            let warn = |message: Cow<'_, str>, fix: &str| {
                Diagnostic::warning(self.path, format!("`{}` {message}", field.key)).at_line(field.line).with_fix(fix)
            };
            if let Err(error) = field.value() {
                let message = format!("is not valid YAML ({}), so it is taken as typed", error.message);
                lints.push(warn(message.into(), "put the value in quotes, or other agents may drop the whole file"));
            } else if field.key == "description" && field.ends_in_comment() {
                lints.push(warn("is cut short at ` #`, which starts a comment".into(), "put the value in quotes"));
            }
            if let Some(meant) =
                text::nearest(&field.key, known.iter().copied()).filter(|key| !same_key(key, &field.key))
            {
                lints.push(warn("is not a known field, so it has no effect".into(), &format!("write `{meant}`")));
            }
            if self.fields[..index].iter().any(|earlier| earlier.key == field.key) {
                lints.push(warn("is given twice, and this one counts".into(), "remove one"));
            }
        }
        lints
    }
}

fn line_after(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1
}

#[cfg(test)]
mod tests;

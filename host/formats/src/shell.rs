//! Replaces the `$` references in a shell script, each as the quotes around it require.

use std::collections::VecDeque;

/// How the shell reads some place in a script.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    None,
    Double,
    Single,
    /// The script of `sh -c '…'`, and whether within that script's own double quotes.
    InnerShell {
        is_quoted: bool,
    },
    /// The single-quoted text after another program's `-c`, which that program may run.
    Code,
    /// The body of a here-document, and whether its quoted delimiter makes it literal.
    Document {
        is_literal: bool,
    },
}

impl Quoting {
    /// Writes an expansion, such as `${NAME}`, so that its value is neither split nor matched against files.
    pub fn protect(self, expansion: &str) -> String {
        match self {
            Self::None | Self::InnerShell { is_quoted: false } => format!("\"{expansion}\""),
            Self::Single | Self::Code => format!("'\"{expansion}\"'"),
            Self::Double | Self::InnerShell { is_quoted: true } | Self::Document { .. } => expansion.into(),
        }
    }
}

/// The start of a here-document, such as `<<-'EOF'`.
struct Document<'a> {
    operator: &'a str,
    delimiter: &'a str,
    is_literal: bool,
    length: usize,
}

impl<'a> Document<'a> {
    fn starting(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix("<<")?;
        let rest = rest.strip_prefix('-').unwrap_or(rest).trim_start_matches([' ', '\t']);
        let written = &rest[..rest.find(|c: char| c.is_whitespace() || ";&|<>()`".contains(c)).unwrap_or(rest.len())];
        let unquoted = ['\'', '"'].iter().find_map(|&quote| written.strip_prefix(quote)?.strip_suffix(quote));
        let delimiter = unquoted.or(written.strip_prefix('\\')).unwrap_or(written);
        let is_plain = delimiter.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && delimiter.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let operator = &text[..text.len() - rest.len()];
        let (is_literal, length) = (written != delimiter, operator.len() + written.len());
        is_plain.then_some(Self { operator, delimiter, is_literal, length })
    }

    fn ends_before(&self, text: &str) -> bool {
        let line = text.split('\n').next().unwrap_or_default();
        self.delimiter == if self.operator.starts_with("<<-") { line.trim_start_matches('\t') } else { line }
    }
}

/// Copies a script. `replace` is given the offset of each `$` that is not escaped or in a comment,
/// and may return the offset at which a reference ends, with what to write in its place.
pub(crate) fn replace_references(
    source: &str,
    mut replace: impl FnMut(usize, Quoting) -> Option<(usize, String)>,
) -> String {
    let mut script = String::with_capacity(source.len());
    // What is open, innermost last, each with the character that closes it.
    let mut open: Vec<(Quoting, char)> = Vec::new();
    // The here-document that is being read, and those that start after it or on the next line.
    let mut documents: VecDeque<Document<'_>> = VecDeque::new();
    let mut is_in_document = false;
    let mut at = 0;
    while let Some(c) = source[at..].chars().next() {
        let (rest, quoting) = (&source[at..], open.last().map_or(Quoting::None, |(quoting, _)| *quoting));
        if c == '$'
            && let Some((end, replacement)) = replace(at, quoting)
        {
            script.push_str(&replacement);
            at = end;
            continue;
        }
        let mut length = c.len_utf8();
        match (quoting, c) {
            (Quoting::None | Quoting::Document { .. }, '\n') if is_in_document == (quoting != Quoting::None) => {
                if is_in_document {
                    open.pop();
                }
                // This passes over each closing line, as the next document starts after it.
                while documents.pop_front_if(|it| it.ends_before(&rest[length..])).is_some() {
                    length += rest[length..].find('\n').map_or(rest.len() - length, |end| end + 1);
                }
                open.extend(documents.front().map(|it| (Quoting::Document { is_literal: it.is_literal }, '\n')));
                is_in_document = !documents.is_empty();
            }
            _ if open.pop_if(|(_, closer)| *closer == c).is_some() => {}
            (Quoting::InnerShell { is_quoted }, '"') => {
                open.pop();
                open.push((Quoting::InnerShell { is_quoted: !is_quoted }, '\''));
            }
            (Quoting::InnerShell { .. }, '\\') if rest[1..].starts_with(['\\', '"', '$']) => length = 2,
            (Quoting::Single | Quoting::Code | Quoting::InnerShell { .. }, _) => {}
            // The delimiter lost its quotes so that references expand, and nothing else may.
            (Quoting::Document { is_literal: true }, '$' | '`' | '\\') => script.push('\\'),
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '$') if rest.starts_with("$(") => {
                open.push((Quoting::None, ')'));
                length = 2;
            }
            (_, '`') => open.push((Quoting::None, '`')),
            (Quoting::None, '(') => open.push((Quoting::None, ')')),
            (Quoting::None, '"') => open.push((Quoting::Double, '"')),
            (Quoting::None, '\'') => open.push((single_quoted_after(&script), '\'')),
            (Quoting::None, '#') if script.chars().next_back().is_none_or(char::is_whitespace) => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            (Quoting::None, '<') if rest.starts_with("<<<") => length = 3,
            // Backticks would undo the escapes that a literal document is given.
            (Quoting::None, '<') if !is_in_document && open.last() != Some(&(Quoting::None, '`')) => {
                if let Some(document) = Document::starting(rest) {
                    script.extend([document.operator, document.delimiter]);
                    at += document.length;
                    documents.push_back(document);
                    continue;
                }
            }
            _ => {}
        }
        script.push_str(&rest[..length]);
        at += length;
    }
    script
}

/// What single quotes hold, going by the words before them.
fn single_quoted_after(script: &str) -> Quoting {
    /// Room for a shell's name and its flags. Looking further back would take quadratic time.
    const LOOK_BACK: usize = 64;
    let before = &script[script.ceil_char_boundary(script.len().saturating_sub(LOOK_BACK))..];
    let mut words = before.rsplit(|c: char| c.is_whitespace() || ";&|(`/".contains(c)).filter(|word| !word.is_empty());
    let last = words.next().unwrap_or_default();
    let program = words.find(|word| !word.starts_with('-') && *word != "pipefail");
    match (program, last) {
        (_, "eval") => Quoting::InnerShell { is_quoted: false },
        (Some("sh" | "bash" | "dash" | "ksh" | "zsh"), flags) if flags.starts_with('-') && flags.contains('c') => {
            Quoting::InnerShell { is_quoted: false }
        }
        (_, "-c") => Quoting::Code,
        _ => Quoting::Single,
    }
}

#[cfg(test)]
mod tests;

//! Which parts of a body are code, and which are commands to run.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::ShellCommand;

/// A stretch of a body that is not prose.
pub(super) struct Code {
    pub range: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Between backticks, within a line.
    Span,
    /// A block in a shell's language.
    Shell,
    /// A block that names no language.
    Plain,
    /// A block of Markdown, JSON or YAML, as skills and plugins are written in.
    Data,
    /// A block in any other language.
    Program,
    /// A command to run.
    Command,
}

pub(super) struct Layout {
    pub code: Vec<Code>,
    pub commands: Vec<ShellCommand>,
}

const SHELLS: &[&str] = &["bash", "console", "sh", "shell", "zsh"];

impl Layout {
    pub fn of(body: &str) -> Self {
        let mut layout = Self { code: Vec::new(), commands: Vec::new() };
        let masked = without_tags(body);
        // The command so far, while in a block that is one.
        let mut script: Option<String> = None;
        for (event, range) in Parser::new(&masked).into_offset_iter() {
            match event {
                Event::Code(_) => layout.add_span(body, range),
                Event::Start(Tag::CodeBlock(block)) => {
                    let info = match block {
                        CodeBlockKind::Fenced(_) => info_of(&body[range.clone()]),
                        CodeBlockKind::Indented => "",
                    };
                    match info.strip_prefix('!').map(str::trim) {
                        Some(first) if first.is_empty() || SHELLS.contains(&first) => script = Some(String::new()),
                        Some(first) => script = Some(format!("{first}\n")),
                        None => layout.code.push(Code { range, kind: kind_of(info) }),
                    }
                }
                Event::Text(_) => script.iter_mut().for_each(|script| script.push_str(&body[range.clone()])),
                Event::End(TagEnd::CodeBlock) => {
                    if let Some(script) = script.take() {
                        let end = range.start + body[range.clone()].trim_end().len();
                        layout.add_command(body, range.start..end, &script);
                    }
                }
                _ => {}
            }
        }
        layout
    }

    fn add_span(&mut self, body: &str, range: Range<usize>) {
        let (before, span) = (&body[..range.start], &body[range.clone()]);
        let inner = span.trim_matches('`');
        if before.strip_suffix('!').is_some_and(|before| before.chars().next_back().is_none_or(char::is_whitespace)) {
            self.add_command(body, range.start - 1..range.end, inner);
        } else if span.starts_with("```!") {
            self.add_command(body, range, &inner[1..]);
        } else {
            self.code.push(Code { range, kind: Kind::Span });
        }
    }

    fn add_command(&mut self, body: &str, range: Range<usize>, text: &str) {
        let (from, line) = self.commands.last().map_or((0, 0), |last| (last.range.start, last.line));
        let line = line + body[from..range.start].matches('\n').count();
        self.code.push(Code { range: range.clone(), kind: Kind::Command });
        self.commands.push(ShellCommand { text: text.trim().into(), line, range });
    }

    /// The place in [`Self::code`] of the code that holds this offset.
    pub fn code_at(&self, offset: usize) -> Option<usize> {
        let index = self.code.partition_point(|code| code.range.end <= offset);
        self.code.get(index).is_some_and(|code| code.range.start <= offset).then_some(index)
    }
}

/// Prompts wrap Markdown in tags such as `<context>`, within which a parser would see only HTML.
/// Comments stay, so that a command in one does not run. Offsets do not change.
fn without_tags(body: &str) -> String {
    let tags = body.match_indices('<').filter(|(at, _)| !body[*at..].starts_with("<!--"));
    super::splice(body, tags.map(|(at, _)| (at..at + 1, "x")))
}

fn info_of(fence: &str) -> &str {
    fence.lines().next().unwrap_or_default().trim_start().trim_start_matches(['`', '~']).trim()
}

fn kind_of(info: &str) -> Kind {
    match info.split([' ', ',', '{']).next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "text" | "txt" | "plaintext" => Kind::Plain,
        "json" | "jsonc" | "markdown" | "md" | "yaml" | "yml" => Kind::Data,
        language if SHELLS.contains(&language) => Kind::Shell,
        _ => Kind::Program,
    }
}

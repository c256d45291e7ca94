//! Markdown as steps from which the page builds elements. No HTML passes, and no address is ever loaded.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    /// Starts an element of this name.
    Open(&'static str),
    Text(String),
    Close,
}

pub(super) fn of(markdown: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(tag) => steps.push(Step::Open(element(&tag))),
            Event::End(_) => steps.push(Step::Close),
            // A model reads comments and tags too, so the reader must see them.
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => steps.push(Step::Text(text.to_string())),
            Event::Code(code) => steps.extend([Step::Open("code"), Step::Text(code.to_string()), Step::Close]),
            Event::Rule => steps.extend([Step::Open("hr"), Step::Close]),
            Event::HardBreak => steps.extend([Step::Open("br"), Step::Close]),
            _ => steps.push(Step::Text(" ".into())),
        }
    }
    steps
}

fn element(tag: &Tag<'_>) -> &'static str {
    match tag {
        Tag::Paragraph => "p",
        Tag::Heading { level: HeadingLevel::H1, .. } => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Link { .. } => "u",
        _ => "span",
    }
}

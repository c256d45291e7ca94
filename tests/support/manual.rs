//! The pages that people and models read, and what they hold.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::harness::repository;

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

impl Page {
    pub fn at(path: &str) -> Self {
        let path = repository(path);
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
    }

    /// The text of each fenced block in `language`.
    pub fn examples(&self, language: &str) -> Vec<String> {
        let (mut events, mut examples) = (self.events(), Vec::new());
        while let Some(event) = events.next() {
            if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) if &*info == language) {
                examples.push(text_up_to_end(&mut events));
            }
        }
        examples
    }
}

/// The text of the element that has just started.
pub fn text_up_to_end(events: &mut Parser<'_>) -> String {
    let text = |event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    };
    events.map_while(text).collect()
}

//! Links: each leads somewhere, and one leads to every page.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pulldown_cmark::{Event, Tag};

use super::page::text_up_to_end;
use super::{Page, pages};
use crate::harness::repository;

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut events, mut anchors) = (page.events(), Vec::new());
    while events.any(|event| matches!(event, Event::Start(Tag::Heading { .. }))) {
        let title = text_up_to_end(&mut events).to_lowercase().replace(' ', "-");
        anchors.push(title.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_'), ""));
    }
    anchors
}

#[test]
fn every_link_resolves_and_no_page_is_an_orphan() {
    let (mut broken, mut reached) = (Vec::new(), BTreeSet::<PathBuf>::new());
    for page in pages() {
        for event in page.events() {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = || anchors(&Page::at(target.to_str().unwrap())).iter().any(|known| known == anchor);
            match target.canonicalize() {
                Ok(real) if anchor.is_empty() || has_anchor() => drop(reached.insert(real)),
                _ if link.starts_with("https://") => {}
                _ => broken.push(format!("{}: {link}", page.path.display())),
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    for file in repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        assert!(reached.contains(&file.canonicalize().unwrap()), "no page links to {}", file.display());
    }
}

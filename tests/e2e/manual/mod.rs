//! The manual, held to the real binary.

mod commands;
mod examples;
mod links;
#[path = "../../support/manual.rs"]
mod page;
mod reference;

use self::page::Page;
use crate::harness::repository;

/// The manual, the samples' and templates' pages, and the skills that tell a model about plugward.
fn pages() -> Vec<Page> {
    let entries = |folder: &'static str| {
        let names = repository(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        names.map(move |name| format!("{folder}/{}", name.display()))
    };
    ["README.md", "plugin-sdk/templates/common/README.md"]
        .map(String::from)
        .into_iter()
        .chain(entries("docs").filter(|path| path.ends_with(".md")))
        .chain(entries("sample-plugins").map(|folder| folder + "/README.md"))
        .chain(entries("host/runtime/src/catalog/builtin/skills").map(|folder| folder + "/SKILL.md"))
        .filter(|path| repository(path).is_file())
        .map(|path| Page::at(&path))
        .collect()
}

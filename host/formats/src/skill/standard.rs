//! The rules of the Agent Skills standard (agentskills.io), which are stricter than any agent.

use std::path::Path;

use serde_saphyr::granit_parser::{Event, Parser, StructureStyle};
use unicode_normalization::UnicodeNormalization;

use crate::diagnostic::Diagnostic;
use crate::frontmatter::Document;
use crate::markdown;

const FIELDS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

/// Each way in which the skill in `file` breaks the standard.
pub fn check(file: &Path, folder_name: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
    let text = markdown::read(file)?;
    let document = Document::parse(&text, file)?;
    let Some(header) = document.header.filter(|_| text.starts_with("---")) else {
        return Ok(vec![
            Diagnostic::error(file, "does not start with frontmatter").with_fix("make `---` its first line"),
        ]);
    };
    let mut problems = Vec::from_iter(yaml_problem(header, file));
    let mut seen = Vec::new();
    for (key, line) in document.keys() {
        if !FIELDS.contains(&key) {
            let problem = Diagnostic::error(file, format!("`{key}` is not a field of the Agent Skills standard"));
            problems.push(problem.at_line(line).with_fix("move it under `metadata`"));
        } else if seen.contains(&key) {
            problems.push(Diagnostic::error(file, format!("`{key}` is given twice")).at_line(line));
        }
        seen.push(key);
    }
    problems.extend(name_problem(&document, folder_name));
    problems.extend(length_problems(&document));
    Ok(problems)
}

/// Checks the form of a skill's name.
pub fn check_name(name: &str) -> Result<(), &'static str> {
    let is_allowed = |c: char| c.is_alphanumeric() && !c.is_uppercase();
    let is_plain = name.split('-').all(|word| !word.is_empty() && word.chars().all(is_allowed));
    match is_plain && name.chars().count() <= 64 {
        true => Ok(()),
        false => Err("use up to 64 lower-case letters and digits, with single hyphens between words"),
    }
}

pub(super) fn name_problem(document: &Document<'_>, folder_name: &str) -> Option<Diagnostic> {
    let problem =
        |message: String, fix: &str| document.at("name", Diagnostic::error(document.path, message).with_fix(fix));
    let Some(name) = document.text("name") else {
        return Some(problem("has no `name`".into(), &format!("add `name: {folder_name}`")));
    };
    // macOS stores a folder's accents apart from their letters.
    let name = if name.is_ascii() { name } else { name.nfkc().collect() };
    match check_name(&name) {
        Err(fix) => Some(problem(format!("`{name}` is not a valid skill name"), fix)),
        Ok(()) if name == folder_name || name.chars().eq(folder_name.nfkc()) => None,
        Ok(()) => {
            Some(problem(format!("the name `{name}` does not match the folder `{folder_name}`"), "rename one of them"))
        }
    }
}

pub(super) fn length_problems(document: &Document<'_>) -> impl Iterator<Item = Diagnostic> {
    let missing = document.text("description").is_none().then(|| {
        Diagnostic::error(document.path, "has no `description`").with_fix("say what the skill does and when to use it")
    });
    let too_long = [("description", 1024), ("compatibility", 500)].into_iter().filter_map(|(key, limit)| {
        let length = document.text(key)?.chars().count();
        let message = format!("`{key}` has {length} characters, and the standard allows {limit}");
        (length > limit).then(|| document.at(key, Diagnostic::error(document.path, message).with_fix("shorten it")))
    });
    missing.into_iter().chain(too_long)
}

/// The standard's validator reads only YAML without brackets, anchors or tags.
fn yaml_problem(header: &str, file: &Path) -> Option<Diagnostic> {
    let (line, message, fix) = Parser::new_from_str(header).find_map(|event| match event {
        Err(error) => {
            Some((error.marker().line(), format!("is not valid YAML: {}", error.info()), "put the value in quotes"))
        }
        Ok((event, span)) => {
            let is_flow = matches!(
                event,
                Event::SequenceStart { style: StructureStyle::Flow, .. }
                    | Event::MappingStart { style: StructureStyle::Flow, .. }
            );
            let message = "uses YAML brackets, anchors or tags, which the standard's validator rejects";
            (is_flow || event.is_alias() || event.anchor_id().is_some() || event.tag().is_some())
                .then(|| (span.start.line(), message.into(), "write lists and maps with one item on each line"))
        }
    })?;
    Some(Diagnostic::error(file, format!("the frontmatter {message}")).at_line(line + 1).with_fix(fix))
}

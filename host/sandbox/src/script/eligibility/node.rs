//! What a CommonJS file requires.

use std::path::{Path, PathBuf};

use plugward_formats::text;
use serde_json::Value;

use super::{Supported, is_name_character, leading_name, occurrences};

/// The script's own files that `code` requires, or why it cannot be run.
pub fn imports(code: &str, file: &Path, supported: &Supported) -> Result<Vec<PathBuf>, String> {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("json") => return Ok(Vec::new()),
        Some("cjs") => {}
        Some("js") | None if !is_module(code, file) => {}
        _ => return Err("is not CommonJS".into()),
    }
    let mut files = Vec::new();
    for (before, after) in occurrences(code, "require") {
        let Some(argument) = after.strip_prefix('(') else { continue };
        let (name, after) = quoted(argument).ok_or("requires a module whose name it computes")?;
        let builtin = name.strip_prefix("node:").unwrap_or(name);
        if supported.has_module(builtin) {
            let members = members(builtin, before, after).ok_or_else(|| format!("requires {name} by another name"))?;
            members.into_iter().try_for_each(|member| supported.check_member(builtin, member))?;
        } else {
            files.push(own_file(file, name).ok_or_else(|| format!("requires {name}"))?);
        }
    }
    Ok(files)
}

fn is_module(code: &str, file: &Path) -> bool {
    let manifest = file.ancestors().skip(1).map(|folder| folder.join("package.json")).find(|path| path.exists());
    let is_common = |manifest: PathBuf| text::read_json::<Value>(&manifest).is_ok_and(|it| it["type"] != "module");
    !manifest.is_none_or(is_common) || code.lines().any(|line| matches!(leading_name(line), "import" | "export"))
}

/// The string that is a call's only argument, and what follows the call.
fn quoted(argument: &str) -> Option<(&str, &str)> {
    let quote = argument.chars().next().filter(|c| matches!(c, '\'' | '"'))?;
    let (name, after) = argument[1..].split_once(quote)?;
    Some((name, after.strip_prefix(')')?))
}

/// The members that a `require` takes at once. If it keeps the module, that must be under the module's own name.
fn members<'a>(module: &str, before: &'a str, after: &'a str) -> Option<Vec<&'a str>> {
    if let Some(member) = after.strip_prefix('.') {
        return Some(vec![leading_name(member)]);
    }
    let target = before.trim_end().strip_suffix('=')?.trim_end();
    match target.strip_suffix('}') {
        Some(pattern) => {
            let names = pattern.rsplit('{').next()?.split(',').map(str::trim).filter(|name| !name.is_empty());
            Some(names.map(leading_name).collect())
        }
        None => (target.rsplit(|c| !is_name_character(c)).next()? == module).then(Vec::new),
    }
}

fn own_file(from: &Path, name: &str) -> Option<PathBuf> {
    let folder = from.parent().filter(|_| name.starts_with("./") || name.starts_with("../"))?;
    let mut candidates = ["", ".js", ".json"].iter().map(|ending| folder.join(format!("{name}{ending}")));
    candidates.find(|path| path.is_file())?.canonicalize().ok()
}

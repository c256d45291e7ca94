//! What a Python file imports.

use std::path::{Path, PathBuf};

use super::{Supported, is_name_character, occurrences};

/// Where a script's own modules may be: beside it, or in a folder that hooks commonly add to `sys.path`.
pub fn roots<'a>(script: &'a Path, package: &'a Path) -> Vec<&'a Path> {
    script.ancestors().skip(1).take(2).chain([package]).collect()
}

/// The script's own files that `code` imports, or why it cannot be run.
pub fn imports(code: &str, file: &Path, roots: &[&Path], supported: &Supported) -> Result<Vec<PathBuf>, String> {
    if code.match_indices("0o").any(|(at, _)| !code[..at].ends_with(is_name_character)) {
        return Err("uses file modes".into());
    }
    let mut files = Vec::new();
    for Import { module, names, is_renamed } in statements(&code.replace("\\\n", " ")) {
        let relative = module.trim_start_matches('.');
        let up = file.ancestors().nth(module.len() - relative.len()).filter(|_| relative != module);
        let roots = up.as_ref().map_or(roots, std::slice::from_ref);
        let own = roots.iter().find_map(|root| files_of(root, relative));
        if !supported.has_module(module) {
            files.extend(own.ok_or_else(|| format!("imports {module}"))?);
            let submodule = |name| roots.iter().find_map(|root| files_of(root, &format!("{relative}.{name}")));
            files.extend(names.iter().filter_map(submodule).flatten());
        } else if own.is_some_and(|own| !own.is_empty()) {
            return Err(format!("may import its own {module}"));
        } else if is_renamed && supported.members.contains_key(module) {
            return Err(format!("imports {module} under another name"));
        } else {
            names.iter().try_for_each(|name| supported.check_member(module, name))?;
        }
    }
    Ok(files)
}

struct Import<'a> {
    module: &'a str,
    /// What a `from` takes out of it.
    names: Vec<&'a str>,
    is_renamed: bool,
}

fn statements(code: &str) -> Vec<Import<'_>> {
    let mut imports = Vec::new();
    for (before, after) in occurrences(code, "import") {
        let after = after.trim_start_matches(' ');
        let list = match after.strip_prefix('(') {
            Some(enclosed) => enclosed.split(')').next(),
            None => after.split(['\n', ';', '#']).next(),
        };
        let lines = list.unwrap_or_default().lines().filter_map(|line| line.split('#').next());
        let items = lines.flat_map(|line| line.split(',')).map(|item| item.split_whitespace().collect::<Vec<_>>());
        // Anything else is prose.
        let items = items.filter_map(|words| match words[..] {
            [name] => Some((name, false)),
            [name, "as", _] => Some((name, true)),
            _ => None,
        });
        let opening = before.rsplit(['\n', ';', ':']).next().unwrap_or_default();
        match opening.split_whitespace().collect::<Vec<_>>()[..] {
            [] => imports.extend(items.map(|(module, is_renamed)| Import { module, names: Vec::new(), is_renamed })),
            ["from", module] => {
                imports.push(Import { module, names: items.map(|(name, _)| name).collect(), is_renamed: false });
            }
            _ => {}
        }
    }
    imports
}

/// The files that importing the dotted name `module` from `root` runs, if it is there.
fn files_of(root: &Path, module: &str) -> Option<Vec<PathBuf>> {
    let (mut path, mut files) = (root.to_owned(), Vec::new());
    for name in module.split('.').filter(|name| !name.is_empty()) {
        path.push(Some(name).filter(|name| name.chars().all(is_name_character))?);
        match [path.join("__init__.py"), path.with_extension("py")].into_iter().find(|file| file.is_file()) {
            Some(file) => files.push(file),
            None if path.is_dir() => {}
            None => return None,
        }
    }
    Some(files)
}

//! Paths and wildcards, judged by their text alone.

use crate::unknown;

/// Makes `path` absolute, and takes out `.`, `..` and repeated slashes.
pub fn resolve(cwd: &str, path: &str) -> String {
    let base = if path.starts_with('/') || path.starts_with(unknown::UNSET) { "" } else { cwd };
    let mut resolved = String::with_capacity(base.len() + path.len() + 1);
    for name in names(base).chain(names(path)) {
        let last = || resolved.rfind('/').unwrap_or(0);
        match name {
            "." => {}
            // An unknown name may stand for several, so there is no telling where its parent is.
            ".." if !unknown::is_in(&resolved[last()..]) && !resolved.ends_with("/..") => resolved.truncate(last()),
            _ => resolved.extend(["/", name]),
        }
    }
    if resolved.is_empty() { "/".into() } else { resolved }
}

/// The names that make up a path.
pub fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|name| !name.is_empty())
}

/// The last name of a path.
pub fn file_name(path: &str) -> &str {
    names(path).next_back().unwrap_or(path)
}

/// Whether the shell would match `name` to `pattern`, taking any `[…]` to match one character.
pub fn matches(pattern: &str, name: &str) -> bool {
    if pattern == name || name.starts_with('.') && !pattern.starts_with('.') {
        return pattern == name;
    }
    let (mut pattern, mut name) = (pattern.as_bytes(), name.as_bytes());
    let mut last_star = None;
    loop {
        let width = match (pattern, name) {
            ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                (pattern, last_star) = (rest, Some((rest, name)));
                continue;
            }
            ([b'[', ..], [_, ..]) => pattern.iter().position(|&byte| byte == b']').map(|end| end + 1),
            ([wanted, ..], [found, ..]) if wanted == found || *wanted == b'?' => Some(1),
            _ => None,
        };
        match (width, last_star) {
            (Some(width), _) => (pattern, name) = (&pattern[width..], &name[1..]),
            (None, Some((after_star, [_, rest @ ..]))) => {
                (pattern, name, last_star) = (after_star, rest, Some((after_star, rest)));
            }
            (None, _) => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_resolve_without_the_disk() {
        for (path, resolved) in [("a/./b//", "/w/a/b"), ("..", "/"), ("../../..", "/"), ("/a/../b", "/b"), ("", "/w")] {
            assert_eq!(resolve("/w", path), resolved);
        }
    }

    #[test]
    fn wildcards_match_as_in_the_shell() {
        for (pattern, name) in [("*", "etc"), ("e*c", "etc"), ("?tc", "etc"), ("[a-z]*", "etc"), (".*", ".ssh")] {
            assert!(matches(pattern, name), "{pattern}");
        }
        for (pattern, name) in [("*", ".ssh"), ("*.log", "etc"), ("et", "etc"), ("etc?", "etc"), ("[", "e")] {
            assert!(!matches(pattern, name), "{pattern}");
        }
    }
}

//! Fills `${NAME}` into the arguments, URLs and headers of hooks and servers.

use crate::shell::{self, Quoting};

/// Replaces `${NAME}` and `${NAME:-default}`. `$${NAME}` stays as `${NAME}`, a name with no value
/// stays as written, and values are never expanded themselves.
pub fn expand(text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let value = match (before.strip_suffix('$'), inside.split_once(":-")) {
            (Some(_), _) => None,
            (None, Some((name, default))) => lookup(name).filter(|value| !value.is_empty()).or(Some(default.into())),
            (None, None) => lookup(inside),
        };
        expanded.push_str(before.strip_suffix('$').unwrap_or(before));
        expanded.push_str(&value.unwrap_or_else(|| format!("${{{inside}}}")));
        rest = after;
    }
    expanded + rest
}

/// Writes each `$NAME` as `${NAME}`, for the fields that take both.
pub fn with_braces(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(|c: char| !is_name_character(c)).unwrap_or(piece.len()));
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
        braced.extend(if is_name { ["${", name, "}", rest] } else { ["$", piece, "", ""] });
    }
    braced
}

/// Quotes each `${NAME}` of `names` in a shell line, so that a path with a space or a `$` stays one
/// word however its author quoted it. Agents paste these paths in even between single quotes.
pub fn quote_in_shell(line: &str, names: &[&str]) -> String {
    shell::replace_references(line, |at, quoting| {
        let end = at + reference_length(&line[at..], names)?;
        let is_literal = matches!(quoting, Quoting::Single | Quoting::Code | Quoting::Document { is_literal: true });
        (!is_literal || line[at..].starts_with("${")).then(|| (end, quoting.protect(&line[at..end])))
    })
}

/// The length of the `$NAME` or `${NAME}` that `text` starts with.
fn reference_length(text: &str, names: &[&str]) -> Option<usize> {
    let text = text.strip_prefix('$')?;
    names.iter().find_map(|name| match text.strip_prefix('{') {
        Some(braced) => braced.strip_prefix(name)?.starts_with('}').then_some(name.len() + 3),
        None => (!text.strip_prefix(name)?.starts_with(is_name_character)).then_some(name.len() + 1),
    })
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_filled_in_once() {
        let filled = |text: &str| expand(text, |name| (name == "A").then(|| "${A}!".into()));
        assert_eq!(filled("${A} ${B} ${B:-b} $${A} ${"), "${A}! ${B} b ${A} ${");
        assert_eq!(filled(&with_braces("$A/$5 ${A}")), "${A}!/$5 ${A}!");
    }

    #[test]
    fn a_path_stays_one_word_however_it_was_quoted() {
        for (written, run) in [
            ("sh ${R}/a $R/b $RX", r#"sh "${R}"/a "$R"/b $RX"#),
            (r#"sh "${R}/it's" ${R}"#, r#"sh "${R}/it's" "${R}""#),
            ("sh '${R}/a' '$R'", r#"sh ''"${R}"'/a' '$R'"#),
            (r#"echo "$(cat ${R}/a) ${R}" \${R}"#, r#"echo "$(cat "${R}"/a) ${R}" \${R}"#),
        ] {
            assert_eq!(quote_in_shell(written, &["R"]), run);
        }
    }
}

//! Whether a command does nothing but run one script.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Language;

/// The most bytes in a `#!` line, as on Linux.
const MAX_SHEBANG_BYTES: u64 = 256;

/// A command that runs a script with the system's interpreter, and no flags.
#[derive(Debug, Clone)]
pub struct Launch {
    /// What the script is written in.
    pub language: Language,
    /// The script, with no links in its path.
    pub path: PathBuf,
    /// The script as the command names it, then its arguments.
    pub arguments: Vec<String>,
}

impl Launch {
    /// What `words` run when they are started in `cwd`, if it is such a script.
    pub fn of(words: &[String], cwd: &Path) -> Option<Self> {
        let (program, rest) = words.split_first()?;
        let named = language_of(program);
        let arguments = if named.is_some() { rest } else { words };
        let is_script = |word: &&String| !word.starts_with('-') && (named.is_some() || word.contains('/'));
        let path = cwd.join(arguments.first().filter(is_script)?).canonicalize().ok().filter(|path| path.is_file())?;
        Some(Self { language: named.or_else(|| shebang(&path))?, path, arguments: arguments.to_vec() })
    }

    /// The first of `variables` that would make a real interpreter behave as this one cannot.
    pub fn obstacle<'a>(&self, variables: &[(&'a str, &str)]) -> Option<&'a str> {
        let starting = |prefix| variables.iter().map(|(name, _)| *name).find(|name| name.starts_with(prefix));
        let set = |wanted: &str| variables.iter().find(|(name, value)| *name == wanted && !value.is_empty());
        match self.language {
            Language::Node => ["NODE_OPTIONS", "NODE_PATH"].into_iter().find_map(set).map(|(name, _)| *name),
            Language::Python => starting("PYTHON").or_else(|| {
                let (name, locale) = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set)?;
                let is_utf8 = locale.to_ascii_lowercase().replace('-', "").ends_with("utf8");
                (!is_utf8 && !matches!(*locale, "C" | "POSIX")).then_some(*name)
            }),
        }
    }
}

/// A bare `python` may be Python 2, and any other path may be a virtual environment's.
fn language_of(program: &str) -> Option<Language> {
    match program.strip_prefix("/usr/bin/").unwrap_or(program) {
        "python3" => Some(Language::Python),
        "node" => Some(Language::Node),
        _ => None,
    }
}

fn shebang(script: &Path) -> Option<Language> {
    script.metadata().ok().filter(|metadata| metadata.permissions().mode() & 0o100 != 0)?;
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(MAX_SHEBANG_BYTES)).read_line(&mut line).ok()?;
    let program = line.strip_prefix("#!")?.trim_matches([' ', '\n']);
    language_of(program.strip_prefix("/usr/bin/env ").unwrap_or(program))
}

/// The words that a shell would make of `line`, if it holds only text, quotes, `~/` and variables that are set.
pub fn plain_words<'a>(line: &str, variable: impl Fn(&str) -> Option<&'a str>) -> Option<Vec<String>> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:=@%+,".contains(c);
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut rest = line.trim_matches([' ', '\t', '\n']);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (c, quote) {
            (' ' | '\t', None) => words.extend(word.take()),
            ('\'' | '"', None) => (quote, word) = (Some(c), word.or(Some(String::new()))),
            _ if quote == Some(c) => quote = None,
            ('~', None) if word.is_none() && rest.starts_with('/') => word = Some(variable("HOME")?.into()),
            ('$', None | Some('"')) => {
                let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
                let (name, after) = rest.strip_prefix('{').map_or(Some(rest.split_at(end)), |it| it.split_once('}'))?;
                // Outside quotes, a shell splits the value and expands its wildcards.
                let stays_whole = |value: &&str| quote.is_some() || !value.is_empty() && value.chars().all(is_plain);
                word.get_or_insert_default().push_str(variable(name).filter(stays_whole)?);
                rest = after;
            }
            ('\\' | '`', Some('"')) => return None,
            _ if quote.is_some() || is_plain(c) => word.get_or_insert_default().push(c),
            _ => return None,
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Option<String> {
        let variables = [("HOME", "/h"), ("ROOT", "/a b")];
        let variable = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
        plain_words(line, variable).map(|words| words.join("|"))
    }

    #[test]
    fn quotes_and_variables_are_read_as_a_shell_reads_them() {
        assert_eq!(words(r#" node  "${ROOT}"/a.js '$ROOT "' "" "#).unwrap(), r#"node|/a b/a.js|$ROOT "|"#);
        assert_eq!(words("python3 ~/a.py $HOME/b --c=d\n").unwrap(), "python3|/h/a.py|/h/b|--c=d");
    }

    #[test]
    fn any_other_syntax_is_left_to_the_shell() {
        let lines = ["a; b", "a\nb", "a | b", "a 2>b", "a *", "a $ROOT", "a $UNSET", "a ${HOME:-b}", "a # b", "a 'b"];
        for line in lines.into_iter().chain([r#"a "$(b)""#, r#"a "`b`""#, r#"a "\$b""#, "a {b,c}", "a b=~/c"]) {
            assert_eq!(words(line), None, "{line}");
        }
    }
}

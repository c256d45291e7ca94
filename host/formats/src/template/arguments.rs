//! What the user typed after a skill's name.

/// The input of a skill, whole and as words.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arguments {
    /// What `$ARGUMENTS` stands for.
    pub whole: String,
    /// What `$1` and its like stand for.
    pub words: Vec<String>,
}

impl Arguments {
    /// Splits text at spaces. Quotes around words group them. This is prose as often as not, so a
    /// backslash, an apostrophe and a quote with no partner are ordinary characters.
    pub fn parse(typed: &str) -> Self {
        let mut words = Vec::new();
        let mut rest = typed.trim();
        // A quote that found no partner once will find none later.
        let mut quotes = vec![('"', '"'), ('\'', '\''), ('“', '”')];
        while !rest.is_empty() {
            let plain_end = rest.find(char::is_whitespace).unwrap_or(rest.len());
            // A quote opens at the start of a word, or after the `=` of `--title="a b"`.
            let starts = [Some(0), rest[..plain_end].find('=').map(|at| at + 1)];
            let quoted = starts.into_iter().flatten().find_map(|start| {
                let kind = quotes.iter().position(|(open, _)| rest[start..].starts_with(*open))?;
                let (open, close) = quotes[kind];
                let inner = &rest[start + open.len_utf8()..];
                let after = |at: usize| &inner[at + close.len_utf8()..];
                let ends_word = |&at: &usize| after(at).chars().next().is_none_or(char::is_whitespace);
                let Some(end) = inner.match_indices(close).map(|(at, _)| at).find(ends_word) else {
                    quotes.remove(kind);
                    return None;
                };
                Some(([&rest[..start], &inner[..end]].concat(), after(end)))
            });
            let (word, after) = quoted.unwrap_or_else(|| (rest[..plain_end].into(), &rest[plain_end..]));
            words.push(word);
            rest = after.trim_start();
        }
        Self { whole: typed.trim().into(), words }
    }

    /// Words that are already apart, as on a command line.
    pub fn from_words(words: Vec<String>) -> Self {
        Self { whole: words.join(" "), words }
    }
}

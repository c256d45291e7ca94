//! Turns words into arguments: `~`, variables, substitutions, braces and splitting.

use super::{Tracer, assignment};
use crate::Result;
use crate::syntax::{Modifier, Part, Word};
use crate::unknown::{COMPUTED, UNSET};

/// Marks, in expanded text, where one argument ends. Like the stand-ins, it is a noncharacter.
pub const FIELD_BREAK: &str = "\u{fde0}";

/// Mark the braces and commas that were not quoted.
const OPEN: &str = "\u{fde1}";
const COMMA: &str = "\u{fde2}";
const CLOSE: &str = "\u{fde3}";

impl Tracer<'_> {
    /// The arguments that `words` become.
    pub(super) fn fields(&mut self, words: &[Word]) -> Result<Vec<String>> {
        let mut fields = Vec::with_capacity(words.len());
        for word in words {
            let text = self.expand(word, true)?;
            if !text.is_ascii() {
                self.split(text, &mut fields)?;
            } else if !text.is_empty() || word.iter().any(|part| matches!(part, Part::Quoted(_))) {
                fields.push(text);
            }
        }
        Ok(fields)
    }

    /// A word that stays whole, such as an assignment.
    pub(super) fn text(&mut self, word: &Word) -> Result<String> {
        self.expand(word, false)
    }

    fn expand(&mut self, word: &Word, splits: bool) -> Result<String> {
        let mut text = String::new();
        for (position, part) in word.iter().enumerate() {
            let before = text.len();
            match part {
                Part::Bare(bare) => {
                    let bare = if position == 0 { self.expand_tilde(bare, word.len() == 1, &mut text) } else { bare };
                    if splits && (bare.contains(['{', '}']) || position > 0 && bare.contains(',')) {
                        text += &self.mark_braces(bare);
                    } else {
                        text += bare;
                    }
                }
                Part::Quoted(quoted) => text += quoted,
                Part::Variable { name, modifier, quoted } => {
                    push_value(&mut text, &self.variable(name, modifier)?, splits && !quoted);
                }
                Part::Output { script, quoted } => {
                    let printed = self.subshell(|tracer| tracer.script(script, COMPUTED))?;
                    push_value(&mut text, printed.trim_end_matches('\n'), splits && !quoted);
                }
                Part::Process(script) => {
                    let printed = self.subshell(|tracer| tracer.script(script, COMPUTED))?;
                    let path = format!("/dev/fd/{}", self.files.len() + 3);
                    text += &path;
                    self.files.insert(path, printed);
                }
                Part::Arithmetic(inner) => text += self.text(inner).map(|_| COMPUTED)?,
                Part::List(words) => text.extend([FIELD_BREAK, &self.fields(words)?.join(FIELD_BREAK)]),
            }
            self.spend(text.len() - before)?;
        }
        Ok(text)
    }

    /// Moves the start of `bare` to `text` if it names a home folder, and returns the rest.
    fn expand_tilde<'w>(&self, bare: &'w str, ends_word: bool, text: &mut String) -> &'w str {
        let value = assignment(bare).map_or(bare, |(_, value)| value);
        let Some(named) = value.strip_prefix('~') else { return bare };
        let Some(end) = named.find('/').or(ends_word.then_some(named.len())) else { return bare };
        let (user, rest) = named.split_at(end);
        text.push_str(&bare[..bare.len() - value.len()]);
        match user {
            "" => text.extend(self.get("HOME")),
            "+" => text.extend(self.get("PWD")),
            "root" => text.push_str("/root"),
            _ => text.extend(["/home/", user]),
        }
        rest
    }

    /// Marks braces and commas. An alternative may start with `~`, as in `{~,build}`.
    fn mark_braces(&self, bare: &str) -> String {
        let home = self.start.home.unwrap_or("~");
        let marked = bare.replace('{', OPEN).replace(',', COMMA).replace('}', CLOSE);
        match marked.strip_prefix(OPEN) {
            Some(_) => [OPEN, COMMA]
                .iter()
                .fold(marked, |text, mark| text.replace(&[mark, "~"].concat(), &[mark, home].concat())),
            None => marked,
        }
    }

    fn variable(&mut self, name: &str, modifier: &Modifier) -> Result<String> {
        let value = self.get(name).map(str::to_owned);
        self.spend(value.as_ref().map_or(0, String::len))?;
        Ok(match modifier {
            Modifier::None => value.unwrap_or_else(|| UNSET.into()),
            Modifier::Required => value.filter(|value| value != UNSET).unwrap_or_else(|| COMPUTED.into()),
            Modifier::Default(word) => match value.filter(|value| !value.is_empty()) {
                Some(value) => value,
                None => Some(self.text(word)?).filter(|text| !text.is_empty()).unwrap_or_else(|| UNSET.into()),
            },
            Modifier::Other(word) => self.text(word).map(|_| COMPUTED)?.into(),
        })
    }

    /// Expands marked braces, innermost first, and splits at field breaks.
    fn split(&mut self, text: String, fields: &mut Vec<String>) -> Result<()> {
        let mut pending = vec![text];
        while let Some(text) = pending.pop() {
            let group = text.split_once(CLOSE).and_then(|(head, after)| Some((head.rsplit_once(OPEN)?, after)));
            match group {
                Some(((before, inside), after)) if inside.contains(COMMA) => {
                    for choice in inside.rsplit(COMMA) {
                        self.spend(text.len())?;
                        pending.push([before, choice, after].concat());
                    }
                }
                Some(((before, inside), after)) => {
                    self.spend(text.len())?;
                    pending.push([before, "{", inside, "}", after].concat());
                }
                None => {
                    let text = text.replace(OPEN, "{").replace(COMMA, ",").replace(CLOSE, "}");
                    fields.extend(text.split(FIELD_BREAK).filter(|field| !field.is_empty()).map(Into::into));
                }
            }
        }
        Ok(())
    }
}

fn push_value(text: &mut String, value: &str, splits: bool) {
    if splits { text.push_str(&value.replace([' ', '\t', '\n'], FIELD_BREAK)) } else { text.push_str(value) }
}

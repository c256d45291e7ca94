//! Words: quoting, variables and substitutions.

use super::{Parser, parse};
use crate::syntax::{Modifier, Part, Word};
use crate::{Error, Result};

/// Where text stands, which decides what is special in it and what ends it.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Bare,
    DoubleQuoted,
    Document,
    /// After the operator in `${name…}`.
    Braced,
    Arithmetic,
}

impl Context {
    fn is_quoted(self) -> bool {
        matches!(self, Self::DoubleQuoted | Self::Document)
    }

    fn ends_at(self, byte: u8) -> bool {
        match self {
            Self::Bare => ends_word(byte),
            Self::DoubleQuoted => byte == b'"',
            Self::Document => false,
            Self::Braced => byte == b'}',
            Self::Arithmetic => matches!(byte, b'(' | b')'),
        }
    }

    fn is_special(self, byte: u8) -> bool {
        matches!(byte, b'$' | b'`' | b'\\') || matches!(byte, b'\'' | b'"') && !self.is_quoted() || self.ends_at(byte)
    }
}

pub fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')')
}

impl Parser<'_> {
    pub(super) fn at_word(&self) -> bool {
        match self.rest.as_bytes() {
            [b'<' | b'>', b'(', ..] => true,
            bytes => bytes.first().is_some_and(|&byte| !ends_word(byte)),
        }
    }

    /// The word that must come next.
    pub(super) fn next_word(&mut self) -> Result<Word> {
        self.skip_blanks();
        if self.at_word() { self.word() } else { Err(self.unexpected()) }
    }

    pub(super) fn word(&mut self) -> Result<Word> {
        if self.eat_any(&["<(", ">("]) {
            return Ok(vec![Part::Process(self.script(Some(")"))?)]);
        }
        let mut word = self.parts(Context::Bare)?;
        while self.rest.starts_with('(') {
            let Some(Part::Bare(text)) = word.last_mut() else { break };
            if text.ends_with('=') {
                word.push(Part::List(self.nested(Self::list)?));
            } else if text.ends_with(['!', '@', '*', '+', '?']) {
                // An extended pattern, such as `!(keep)`, is taken at its widest.
                text.replace_range(text.len() - 1.., "*");
                self.eat("(");
                self.parenthesized()?;
            } else {
                break;
            }
            word.extend(self.parts(Context::Bare)?);
        }
        Ok(word)
    }

    fn list(&mut self) -> Result<Vec<Word>> {
        self.eat("(");
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat(")") {
                return Ok(words);
            }
            words.push(self.next_word()?);
        }
    }

    /// What follows `((`, through `))`.
    pub(super) fn arithmetic(&mut self) -> Result<Word> {
        let word = self.parenthesized()?;
        self.close(")", word)
    }

    /// What follows `(`, through its `)`.
    fn parenthesized(&mut self) -> Result<Word> {
        let (mut word, mut open) = (Word::new(), 1_usize);
        while open > 0 {
            word.extend(self.nested(|parser| parser.parts(Context::Arithmetic))?);
            open = if self.eat("(") { open + 1 } else { self.close(")", open - 1)? };
        }
        Ok(word)
    }

    pub(super) fn parts(&mut self, context: Context) -> Result<Word> {
        let quoted = context.is_quoted();
        let mut word = Word::new();
        loop {
            let plain = self.rest.bytes().position(|byte| context.is_special(byte)).unwrap_or(self.rest.len());
            if plain > 0 {
                let text = self.take(plain).to_owned();
                word.push(if quoted { Part::Quoted(text) } else { Part::Bare(text) });
            }
            if self.rest.bytes().next().is_none_or(|byte| context.ends_at(byte)) {
                return Ok(word);
            }
            match self.take(1) {
                "\\" if self.eat("\n") => {}
                "\\" if quoted && !self.rest.starts_with(['$', '`', '\\', '"']) => word.push(Part::Quoted("\\".into())),
                "\\" => word.push(Part::Quoted(self.take(self.rest.ceil_char_boundary(1)).into())),
                "'" => {
                    let text = self.take(self.rest.find('\'').unwrap_or(self.rest.len()));
                    word.push(self.close("'", Part::Quoted(text.into()))?);
                }
                "\"" => {
                    let parts = self.parts(Context::DoubleQuoted)?;
                    word.push(self.close("\"", Part::Quoted(String::new()))?);
                    word.extend(parts);
                }
                "`" => word.push(self.backquoted(quoted)?),
                // `$"…"` asks for a translation, and is otherwise a plain string.
                _ if !quoted && self.rest.starts_with('"') => {}
                _ => word.push(self.after_dollar(quoted)?),
            }
        }
    }

    fn after_dollar(&mut self, quoted: bool) -> Result<Part> {
        if self.eat("((") {
            Ok(Part::Arithmetic(self.arithmetic()?))
        } else if self.eat("(") {
            Ok(Part::Output { script: self.script(Some(")"))?, quoted })
        } else if self.eat("{") {
            self.nested(|parser| parser.braced(quoted))
        } else if !quoted && self.eat("'") {
            let text = self.until_unescaped(b'\'');
            self.close("'", Part::Quoted(crate::trace::unescape(&text)))
        } else {
            Ok(match self.name() {
                name if name.is_empty() => Part::Quoted("$".into()),
                name => Part::Variable { name, modifier: Modifier::None, quoted },
            })
        }
    }

    fn name(&mut self) -> String {
        let length = match self.rest.bytes().next() {
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => 1,
            _ => self.rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count(),
        };
        self.take(length).into()
    }

    /// What follows `${`, through `}`.
    fn braced(&mut self, quoted: bool) -> Result<Part> {
        let name = self.name();
        self.eat_any(&["[@]", "[*]"]);
        // Taking a slash off the end names the same path.
        let modifier = if self.rest.starts_with('}') || self.rest.starts_with("%/}") && self.eat("%/") {
            Modifier::None
        } else if self.eat_any(&[":-", ":=", "-", "="]) {
            Modifier::Default(self.parts(Context::Braced)?)
        } else if self.eat_any(&[":?", "?"]) {
            self.parts(Context::Braced).map(|_| Modifier::Required)?
        } else {
            Modifier::Other(self.parts(Context::Braced)?)
        };
        self.close("}", Part::Variable { name, modifier, quoted })
    }

    fn backquoted(&mut self, quoted: bool) -> Result<Part> {
        let source = self.until_unescaped(b'`').replace("\\`", "`").replace("\\$", "$").replace("\\\\", "\\");
        self.close("`", ())?;
        Ok(Part::Output { script: parse(&source, self.depth)?, quoted })
    }

    fn until_unescaped(&mut self, end: u8) -> String {
        let mut escaped = false;
        let length = self.rest.bytes().position(|byte| {
            let found = byte == end && !escaped;
            escaped = byte == b'\\' && !escaped;
            found
        });
        self.take(length.unwrap_or(self.rest.len())).into()
    }

    fn close<T>(&mut self, end: &'static str, value: T) -> Result<T> {
        if self.eat(end) { Ok(value) } else { Err(Error::Unclosed(end)) }
    }
}

//! A recursive-descent parser for Bash's commands. Words are in [`word`].

mod word;

use std::cell::OnceCell;
use std::rc::Rc;

use self::word::{Context, ends_word};
use crate::syntax::{Body, Command, Part, Pipeline, Redirect, Script, Word};
use crate::{Error, MAX_DEPTH, Result};

/// Parses `source`, which already lies `depth` levels down.
pub fn parse(source: &str, depth: usize) -> Result<Script> {
    Parser::new(source, depth).script(None)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// Here-documents whose text starts after the next line break.
    documents: Vec<Document>,
}

struct Document {
    delimiter: String,
    strips_tabs: bool,
    expands: bool,
    text: Rc<OnceCell<Word>>,
}

/// Reserved words that only separate or prefix commands.
const CONNECTIVES: [&str; 6] = ["then", "elif", "else", "do", "!", "coproc"];

impl<'a> Parser<'a> {
    fn new(source: &'a str, depth: usize) -> Self {
        Self { rest: source, depth, documents: Vec::new() }
    }

    /// Commands up to and including `end`, or else to the end of the text.
    fn script(&mut self, end: Option<&'static str>) -> Result<Script> {
        self.nested(|parser| {
            let mut script = Script::new();
            loop {
                parser.skip_lines()?;
                match end {
                    None if parser.rest.is_empty() => return Ok(script),
                    Some(end) if parser.rest.is_empty() => return Err(Error::Unclosed(end)),
                    Some(")") if parser.eat(")") => return Ok(script),
                    // The last arm of a `case` needs no `;;`.
                    Some(";;") if parser.eat_any(&[";;&", ";;", ";&"]) || parser.at_keyword("esac") => {
                        return Ok(script);
                    }
                    Some(end) if parser.eat_keyword(end) => return Ok(script),
                    _ => {}
                }
                let is_separator = parser.eat_any(&["&&", "||", ";"])
                    || !parser.rest.starts_with("&>") && parser.eat("&")
                    || CONNECTIVES.iter().any(|word| parser.eat_keyword(word));
                if !is_separator {
                    script.push(parser.pipeline()?);
                }
            }
        })
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        if self.eat_keyword("time") {
            self.skip_blanks();
            while self.rest.starts_with('-') {
                self.word()?;
                self.skip_blanks();
            }
        }
        let mut pipeline = vec![self.command()?];
        while !self.rest.starts_with("||") && self.eat_any(&["|&", "|"]) {
            self.skip_lines()?;
            pipeline.push(self.command()?);
        }
        Ok(pipeline)
    }

    fn command(&mut self) -> Result<Command> {
        let compound = self.compound()?;
        let (mut words, mut redirects) = (Vec::new(), Vec::new());
        loop {
            self.skip_blanks();
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if compound.is_none() && self.at_word() {
                words.push(self.word()?);
            } else {
                break;
            }
        }
        let body = match (compound, words.as_slice()) {
            (Some(body), _) => body,
            (None, [name]) if self.rest.starts_with('(') => self.function(name)?,
            (None, []) if redirects.is_empty() => return Err(self.unexpected()),
            (None, _) if self.rest.starts_with('(') => return Err(self.unexpected()),
            (None, _) => Body::Simple(words),
        };
        Ok(Command { body, redirects })
    }

    fn compound(&mut self) -> Result<Option<Body>> {
        Ok(Some(if self.eat("((") {
            Body::Inert(vec![self.arithmetic()?])
        } else if self.eat("(") {
            Body::Subshell(self.script(Some(")"))?)
        } else if self.eat_keyword("{") {
            Body::Group(self.script(Some("}"))?)
        } else if self.eat_keyword("if") {
            Body::Group(self.script(Some("fi"))?)
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            Body::Group(self.script(Some("done"))?)
        } else if self.eat_keyword("for") || self.eat_keyword("select") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else if self.eat_keyword("function") {
            let name = self.next_word()?;
            self.function(&name)?
        } else {
            return Ok(None);
        }))
    }

    fn for_loop(&mut self) -> Result<Body> {
        self.skip_blanks();
        let (variable, mut items) = if self.eat("((") {
            (String::new(), vec![vec![Part::Arithmetic(self.arithmetic()?)]])
        } else {
            (literal(&self.next_word()?), Vec::new())
        };
        self.skip_lines()?;
        if self.eat_keyword("in") {
            self.skip_blanks();
            while self.at_word() {
                items.push(self.word()?);
                self.skip_blanks();
            }
        }
        Ok(Body::For { variable, items, body: self.script(Some("done"))? })
    }

    fn case(&mut self) -> Result<Body> {
        let inert = |word| vec![Command { body: Body::Inert(vec![word]), redirects: Vec::new() }];
        let mut script = vec![inert(self.next_word()?)];
        self.skip_lines()?;
        self.eat_keyword("in");
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Body::Group(script));
            }
            self.eat("(");
            while !self.eat(")") {
                script.push(inert(self.next_word()?));
                self.skip_blanks();
                self.eat("|");
            }
            script.extend(self.script(Some(";;"))?);
        }
    }

    fn test(&mut self) -> Result<Body> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Body::Inert(words));
            } else if self.at_word() {
                words.push(self.word()?);
            } else if !self.eat_any(&["(", ")", "<", ">", "&", "|"]) {
                return Err(Error::Unclosed("]]"));
            }
        }
    }

    fn function(&mut self, name: &Word) -> Result<Body> {
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            if !self.eat(")") {
                return Err(Error::Unexpected('('));
            }
        }
        self.skip_lines()?;
        Ok(Body::Function { name: literal(name), body: Rc::new(self.nested(Self::command)?) })
    }

    fn redirect(&mut self) -> Result<Option<Redirect>> {
        let operator = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if !matches!(operator.as_bytes(), [b'<' | b'>', ..] | [b'&', b'>', ..]) || operator[1..].starts_with('(') {
            return Ok(None);
        }
        let is_stdout = matches!(self.take(self.rest.len() - operator.len()), "" | "1");
        Ok(Some(if self.eat("<<<") {
            Redirect::Text(Rc::new(self.next_word()?.into()))
        } else if self.eat("<<") {
            let strips_tabs = self.eat("-");
            let delimiter = self.next_word()?;
            let expands = delimiter.iter().all(|part| matches!(part, Part::Bare(_)));
            let text = Rc::default();
            self.documents.push(Document {
                delimiter: literal(&delimiter),
                strips_tabs,
                expands,
                text: Rc::clone(&text),
            });
            Redirect::Text(text)
        } else if self.eat_any(&[">&", "<&"]) {
            let target = self.next_word()?;
            let is_descriptor = literal(&target).bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
            if is_descriptor { Redirect::Duplicate } else { Redirect::Write { target, append: false, is_stdout } }
        } else if self.eat_any(&["&>>", ">>", "<>"]) {
            Redirect::Write { target: self.next_word()?, append: true, is_stdout }
        } else if self.eat_any(&["&>", ">|", ">"]) {
            Redirect::Write { target: self.next_word()?, append: false, is_stdout }
        } else {
            self.eat("<");
            Redirect::Read(self.next_word()?)
        }))
    }

    /// Reads the text of a here-document. Like Bash, it lets the end of the input close one.
    fn document(&mut self, document: Document) -> Result<()> {
        let mut text = String::new();
        while !self.rest.is_empty() {
            let line = self.take(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1));
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line.trim_end_matches('\n') == document.delimiter {
                break;
            }
            text.push_str(line);
        }
        let word = match document.expands {
            true => Parser::new(&text, self.depth).parts(Context::Document)?,
            false => vec![Part::Quoted(text)],
        };
        document.text.get_or_init(|| word);
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::TooComplex);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Skips blanks and a comment, but no line break.
    fn skip_blanks(&mut self) {
        while self.eat_any(&[" ", "\t", "\\\n"]) {}
        if self.rest.starts_with('#') {
            self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    fn skip_lines(&mut self) -> Result<()> {
        self.skip_blanks();
        while self.eat("\n") {
            std::mem::take(&mut self.documents).into_iter().try_for_each(|document| self.document(document))?;
            self.skip_blanks();
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn eat_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.eat(text))
    }

    #[inline]
    fn at_keyword(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|rest| rest.bytes().next().is_none_or(ends_word))
    }

    #[inline]
    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn unexpected(&self) -> Error {
        self.rest.chars().next().map_or(Error::Unclosed("word"), Error::Unexpected)
    }
}

/// The text of a word that the shell does not expand.
fn literal(word: &Word) -> String {
    let texts = word.iter().map(|part| match part {
        Part::Bare(text) | Part::Quoted(text) => text,
        _ => "",
    });
    texts.collect()
}

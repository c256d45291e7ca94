//! The syntax tree. It keeps what decides which programs run, and drops the conditions under which they do.

use std::cell::OnceCell;
use std::rc::Rc;

pub type Script = Vec<Pipeline>;

pub type Pipeline = Vec<Command>;

pub struct Command {
    pub body: Body,
    pub redirects: Vec<Redirect>,
}

pub enum Body {
    /// Assignments, then a program and its arguments.
    Simple(Vec<Word>),
    /// `{ … }`, `if`, `while`, `until` and `case`.
    Group(Script),
    Subshell(Script),
    For {
        variable: String,
        items: Vec<Word>,
        body: Script,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    /// Words that are expanded but not run, as in `[[ … ]]`.
    Inert(Vec<Word>),
}

pub enum Redirect {
    Read(Word),
    Write {
        target: Word,
        append: bool,
        is_stdout: bool,
    },
    /// A here-string or here-document. A document's text is only reached at the end of its line.
    Text(Rc<OnceCell<Word>>),
    /// `2>&1` and the like.
    Duplicate,
}

pub type Word = Vec<Part>;

pub enum Part {
    /// Unquoted text, where `~` and braces are special.
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        modifier: Modifier,
        quoted: bool,
    },
    /// `$(…)` or backquotes.
    Output {
        script: Script,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process(Script),
    /// `$((…))`
    Arithmetic(Word),
    /// The `(…)` of an array's assignment.
    List(Vec<Word>),
}

pub enum Modifier {
    None,
    /// `${name:-word}`
    Default(Word),
    /// `${name:?}`
    Required,
    /// Any that edits the value.
    Other(Word),
}

//! Works out what a shell command would do, without running it.
//!
//! [`trace`] parses Bash, follows variables, functions, `cd` and what flows down pipes, looks through
//! wrappers such as `sudo`, `xargs` and `sh -c`, and reports each [`Step`] that is left. It takes
//! every branch in the order written.
//!
//! The parser is written for this job because a guard needs a bound on its work: it never
//! backtracks, and nesting and expansion draw on a budget that is linear in the command's length.

mod arguments;
mod parse;
pub mod path;
mod syntax;
mod trace;
pub mod unknown;

use std::fmt;

pub use arguments::Arguments;
pub use trace::trace;

/// How deeply constructs, wrappers and `eval`s may nest. It protects the stack.
const MAX_DEPTH: usize = 48;

/// Where a command starts. Both are absolute paths.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    /// The working folder.
    pub cwd: Option<&'a str>,
    /// The user's home folder.
    pub home: Option<&'a str>,
}

/// Something that a command would do. Text may hold the stand-ins of [`unknown`].
#[derive(Debug)]
pub enum Step<'a> {
    /// Runs a program.
    Run(Invocation<'a>),
    /// Reads the file at this absolute path, by redirection.
    Read(&'a str),
    /// Writes the file at this absolute path, by redirection or `tee`.
    Write {
        /// The file.
        path: &'a str,
        /// Whether what the file holds is kept.
        append: bool,
    },
    /// Runs code straight from the network.
    RunDownload,
    /// Runs code that it first decodes or saves from the network.
    RunObscured,
    /// Calls a function that pipes into itself.
    ForkBomb,
}

/// A program and its arguments, after expansion.
#[derive(Debug, Clone, Copy)]
pub struct Invocation<'a> {
    /// The program's file name, without its folder.
    pub program: &'a str,
    /// What follows it.
    pub args: &'a [String],
    /// The folder that it runs in.
    pub cwd: &'a str,
}

impl Invocation<'_> {
    /// The absolute path that an argument names.
    pub fn resolve(&self, argument: &str) -> String {
        path::resolve(self.cwd, argument)
    }
}

/// Why a command could not be followed to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Error {
    /// A construct lacks this closing text.
    Unclosed(&'static str),
    /// This character is out of place.
    Unexpected(char),
    /// It nests or expands past the limits.
    TooComplex,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unclosed(end) => write!(f, "a closing {end} is missing"),
            Self::Unexpected(character) => write!(f, "{character:?} is out of place"),
            Self::TooComplex => f.write_str("it nests too deeply or expands too far"),
        }
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;

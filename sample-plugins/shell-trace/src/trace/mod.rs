//! Walks the syntax tree as a shell would. Each function returns what that part would print.

mod builtins;
mod expand;
mod programs;
mod wrappers;

use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use self::builtins::unescape;
use self::expand::FIELD_BREAK;
use crate::parse::parse;
use crate::syntax::{Body, Command, Part, Redirect, Script, Word};
use crate::unknown::{COMPUTED, DOWNLOADED, OBSCURED};
use crate::{Error, MAX_DEPTH, Result, Start, Step, path};

/// Bytes that any command may expand to, and the further bytes for each of its own. They bound
/// loops, braces and variables that double.
const BASE_BUDGET: usize = 1 << 20;
const BUDGET_PER_BYTE: usize = 32;

/// What a word or a command costs besides its text.
const STEP_COST: usize = 8;

/// Calls `observe` with each step of `command`. Steps before an error have been reported.
pub fn trace(command: &str, start: Start, observe: &mut dyn FnMut(Step)) -> Result<()> {
    let mut tracer = Tracer {
        observe,
        budget: BASE_BUDGET.saturating_add(command.len().saturating_mul(BUDGET_PER_BYTE)),
        depth: 0,
        start,
        variables: BTreeMap::new(),
        undo: Vec::new(),
        functions: BTreeMap::new(),
        calling: Vec::new(),
        files: BTreeMap::new(),
        is_piped: false,
    };
    tracer.code(command, COMPUTED).map(drop)
}

struct Tracer<'a> {
    observe: &'a mut dyn FnMut(Step),
    budget: usize,
    depth: usize,
    start: Start<'a>,
    /// The working folder is here too, as `PWD`.
    variables: BTreeMap<String, String>,
    /// Earlier values of variables, which the end of a subshell brings back.
    undo: Vec<(String, Option<String>)>,
    functions: BTreeMap<String, Rc<Command>>,
    calling: Vec<String>,
    /// What the command itself has written, by path.
    files: BTreeMap<String, String>,
    /// Whether a pipeline has begun since the innermost function was called.
    is_piped: bool,
}

impl Tracer<'_> {
    fn code(&mut self, source: &str, stdin: &str) -> Result<String> {
        self.spend(source.len())?;
        self.script(&parse(source, self.depth)?, stdin)
    }

    fn script(&mut self, script: &Script, stdin: &str) -> Result<String> {
        let mut printed = String::new();
        for pipeline in script {
            printed += &match pipeline.as_slice() {
                [command] => self.command(command, stdin)?,
                commands => self.pipeline(commands, stdin)?,
            };
        }
        Ok(printed)
    }

    fn pipeline(&mut self, commands: &[Command], stdin: &str) -> Result<String> {
        let was_piped = std::mem::replace(&mut self.is_piped, true);
        let mut flowing = None;
        for command in commands {
            flowing = Some(self.subshell(|tracer| tracer.command(command, flowing.as_deref().unwrap_or(stdin)))?);
        }
        self.is_piped = was_piped;
        Ok(flowing.unwrap_or_default())
    }

    fn command(&mut self, command: &Command, stdin: &str) -> Result<String> {
        let (mut input, mut outputs) = (None, Vec::new());
        for redirect in &command.redirects {
            match redirect {
                Redirect::Read(source) => {
                    let source = self.text(source)?;
                    let path = self.resolve(&source)?;
                    (self.observe)(Step::Read(&path));
                    input = Some(self.read(&path)?);
                }
                Redirect::Text(text) => input = text.get().map(|text| self.text(text)).transpose()?,
                Redirect::Write { target, append, is_stdout } => outputs.push((target, *append, *is_stdout)),
                Redirect::Duplicate => {}
            }
        }
        let mut printed = self.nested(|tracer| tracer.body(&command.body, input.as_deref().unwrap_or(stdin)))?;
        self.spend(printed.len())?;
        for (target, append, is_stdout) in outputs {
            let text = if is_stdout { std::mem::take(&mut printed) } else { COMPUTED.into() };
            if let [Part::Process(script)] = target.as_slice() {
                self.subshell(|tracer| tracer.script(script, &text))?;
            } else {
                let target = self.text(target)?;
                self.write(&target, &text, append)?;
            }
        }
        Ok(printed)
    }

    fn body(&mut self, body: &Body, stdin: &str) -> Result<String> {
        match body {
            Body::Simple(words) => self.simple(words, stdin),
            Body::Group(script) => self.script(script, stdin),
            Body::Subshell(script) => self.subshell(|tracer| tracer.script(script, stdin)),
            Body::For { variable, items, body } => {
                let mut items = self.fields(items)?;
                if items.is_empty() {
                    items.push(COMPUTED.into());
                }
                let turns = items.into_iter().map(|item| {
                    self.set(variable, item);
                    self.script(body, stdin)
                });
                turns.collect()
            }
            Body::Function { name, body } => {
                self.functions.insert(name.clone(), Rc::clone(body));
                Ok(String::new())
            }
            Body::Inert(words) => self.fields(words).map(|_| String::new()),
        }
    }

    fn simple(&mut self, words: &[Word], stdin: &str) -> Result<String> {
        let is_assignment = |word: &&Word| matches!(word.first(), Some(Part::Bare(text)) if assignment(text).is_some());
        let (assignments, words) = words.split_at(words.iter().take_while(is_assignment).count());
        let argv = match words.first().map(Vec::as_slice) {
            Some([Part::Bare(name)]) if builtins::declares(name) => {
                words.iter().map(|word| self.text(word)).collect::<Result<_>>()?
            }
            _ => self.fields(words)?,
        };
        let run = |tracer: &mut Self| {
            for word in assignments {
                let text = tracer.text(word)?;
                tracer.assign(&text)?;
            }
            tracer.run(&argv, stdin)
        };
        // Assignments before a program last only while it runs.
        if assignments.is_empty() || argv.is_empty() { run(self) } else { self.subshell(run) }
    }

    fn call(&mut self, name: &str, body: &Command, args: &[String], stdin: &str) -> Result<String> {
        if self.calling.iter().any(|caller| caller == name) {
            if self.is_piped && args.is_empty() {
                (self.observe)(Step::ForkBomb);
            }
            return Ok(COMPUTED.into());
        }
        self.calling.push(name.into());
        let was_piped = std::mem::take(&mut self.is_piped);
        let outer = self.get("@").map(str::to_owned).unwrap_or_default();
        self.spend(outer.len())?;
        self.set_parameters(args);
        let printed = self.command(body, stdin);
        self.set("@", outer);
        self.is_piped = was_piped;
        self.calling.pop();
        printed
    }

    fn get(&self, name: &str) -> Option<&str> {
        if let Ok(position @ 1..) = name.parse::<usize>() {
            return self.get("@")?.split(FIELD_BREAK).nth(position - 1);
        }
        let name = if name == "*" { "@" } else { name };
        self.variables.get(name).map(String::as_str).or(match name {
            "HOME" => self.start.home.or(Some("/home/user")),
            "PWD" => self.start.cwd.or(Some(COMPUTED)),
            "USER" | "LOGNAME" => self.start.home.map(path::file_name),
            "IFS" => Some(" "),
            "SHELL" | "BASH" => Some("sh"),
            _ => None,
        })
    }

    fn set(&mut self, name: &str, value: String) {
        let earlier = self.variables.insert(name.into(), value);
        self.undo.push((name.into(), earlier));
    }

    fn set_parameters(&mut self, args: &[String]) {
        self.set("@", args.join(FIELD_BREAK));
    }

    /// Carries out `text` if it is an assignment, and says whether it was.
    fn assign(&mut self, text: &str) -> Result<bool> {
        let Some((name, value)) = assignment(text) else { return Ok(false) };
        let (name, earlier) = name.strip_suffix('+').map_or((name, None), |name| (name, self.get(name)));
        let value = [earlier.unwrap_or_default(), value].concat();
        self.spend(value.len())?;
        self.set(name, value);
        Ok(true)
    }

    fn resolve(&mut self, path: &str) -> Result<String> {
        let resolved = path::resolve(self.get("PWD").unwrap_or_default(), path);
        self.spend(resolved.len()).map(|()| resolved)
    }

    fn read(&mut self, path: &str) -> Result<String> {
        let path = self.resolve(path)?;
        let text = self.files.get(&path).map_or(COMPUTED, String::as_str).to_owned();
        self.spend(text.len()).map(|()| text)
    }

    fn write(&mut self, path: &str, text: &str, append: bool) -> Result<()> {
        let path = self.resolve(path)?;
        self.spend(text.len())?;
        (self.observe)(Step::Write { path: &path, append });
        let file = self.files.entry(path).or_default();
        if !append {
            file.clear();
        }
        file.push_str(&text.replace(DOWNLOADED, OBSCURED));
        Ok(())
    }

    fn subshell<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.undo.len();
        let result = run(self);
        for (name, earlier) in self.undo.drain(mark..).rev() {
            match earlier {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
        result
    }

    fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::TooComplex);
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(bytes + STEP_COST).ok_or(Error::TooComplex)?;
        Ok(())
    }
}

/// Splits `NAME=value` or `NAME+=value`.
fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let is_name = name.trim_end_matches('+').bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && !name.is_empty()).then_some((name, value))
}

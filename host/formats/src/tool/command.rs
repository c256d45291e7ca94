//! Splits a shell line into the commands that it runs, as far as its text tells.

/// Words that run the rest of the command.
const WRAPPERS: &[&str] = &[
    "!", "{", "builtin", "command", "do", "elif", "else", "env", "exec", "find", "if", "nice", "nohup", "stdbuf",
    "sudo", "then", "time", "timeout", "until", "while", "xargs",
];

/// Programs that run text as commands.
const EVALUATORS: &[&str] = &["bash", "dash", "eval", "sh", "zsh"];

/// One program and its arguments.
#[derive(Debug, Default)]
pub(super) struct SimpleCommand {
    words: Vec<String>,
    /// Whether it sends output to a file.
    pub writes_file: bool,
}

impl SimpleCommand {
    /// The words, without their quotes.
    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    /// Each command that this one may turn out to run, or `None` if it may run anything.
    pub fn readings(&self) -> Option<Vec<String>> {
        let start = self.words.iter().position(|word| !word.contains('=')).unwrap_or(self.words.len());
        let words = &self.words[start..];
        let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        let is_wrapped = words.first().is_some_and(|first| WRAPPERS.contains(&program(first).as_str()));
        let mut readings = vec![self.text()];
        // A wrapper's own options are few, and trying every word of a long line would take quadratic time.
        for (at, word) in words.iter().enumerate().take(if is_wrapped { 16 } else { 1 }) {
            let (name, arguments) = (program(word), &words[at + 1..]);
            let runs_script = name != "eval" && arguments.first().is_some_and(|first| !first.starts_with('-'));
            if name.contains('$') || (EVALUATORS.contains(&name.as_str()) && !runs_script) {
                return None;
            }
            readings.extend([word, &name].map(|first| [std::slice::from_ref(first), arguments].concat().join(" ")));
        }
        Some(readings)
    }
}

/// The commands in `line`, or `None` if it has a substitution, a here-document or an open quote.
pub(super) fn split(line: &str) -> Option<Vec<SimpleCommand>> {
    let mut splitter = Splitter::default();
    let mut chars = line.chars().peekable();
    let mut quote = None;
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), c) if c == open => quote = None,
            (Some('\''), c) => splitter.push(c),
            (_, '\\') => match chars.next()? {
                '\n' => {}
                escaped => splitter.push(escaped),
            },
            (_, '`') => return None,
            (_, '$') if matches!(chars.peek(), Some('(' | '[')) => return None,
            (None, '$') if chars.peek() == Some(&'\'') => return None,
            (_, '$') if chars.peek() == Some(&'{') => {
                let name: String = chars.by_ref().skip(1).take_while(|&c| c != '}').collect();
                if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                    return None;
                }
                format!("${{{name}}}").chars().for_each(|c| splitter.push(c));
            }
            (Some(_), c) => splitter.push(c),
            (None, '\'' | '"') => {
                quote = Some(c);
                splitter.word.get_or_insert_default();
            }
            (None, '#') if splitter.word.is_none() => while chars.next_if(|&c| c != '\n').is_some() {},
            (None, '<' | '>') if chars.peek() == Some(&'(') => return None,
            (None, '<') if chars.peek() == Some(&'<') => return None,
            (None, '&') if chars.peek() == Some(&'>') => splitter.end_word(),
            (None, '<' | '>') => {
                splitter.word.take_if(|word| word.parse::<u8>().is_ok());
                splitter.end_word();
                splitter.redirection = Some(match chars.next_if(|c| matches!(c, '>' | '&' | '|')) {
                    Some('&') => Redirection::Descriptor,
                    None if c == '<' => Redirection::Input,
                    _ => Redirection::Output,
                });
            }
            (None, ';' | '&' | '|' | '\n' | '(' | ')') => splitter.end_command(),
            (None, ' ' | '\t') => splitter.end_word(),
            (None, c) => splitter.push(c),
        }
    }
    splitter.end_command();
    quote.is_none().then_some(splitter.commands)
}

enum Redirection {
    Input,
    Output,
    Descriptor,
}

#[derive(Default)]
struct Splitter {
    commands: Vec<SimpleCommand>,
    command: SimpleCommand,
    word: Option<String>,
    /// What the next word is the target of.
    redirection: Option<Redirection>,
}

impl Splitter {
    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match self.redirection.take() {
            None => self.command.words.push(word),
            Some(Redirection::Input) => {}
            Some(Redirection::Descriptor) if word == "-" || word.parse::<u8>().is_ok() => {}
            Some(_) => self.command.writes_file |= word != "/dev/null",
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let command = std::mem::take(&mut self.command);
        if command.writes_file || !command.words.is_empty() {
            self.commands.push(command);
        }
    }
}

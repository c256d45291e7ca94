//! The shell's own commands, as far as they change what later ones do.

use super::{FIELD_BREAK, Tracer};
use crate::unknown::COMPUTED;
use crate::{Arguments, Result};

/// Whether this command's arguments are assignments.
pub fn declares(name: &str) -> bool {
    matches!(name, "export" | "local" | "declare" | "typeset" | "readonly")
}

impl Tracer<'_> {
    /// Runs `name` if it is such a command.
    pub(super) fn builtin(&mut self, name: &str, args: &[String], stdin: &str) -> Result<Option<String>> {
        let operands = || Arguments::parse_leading(args, "").1;
        match name {
            "echo" => {
                let (options, words) = split_echo_options(args);
                let text = words.join(" ") + "\n";
                return Ok(Some(if options.iter().any(|option| option.contains('e')) {
                    unescape(&text)
                } else {
                    text
                }));
            }
            "printf" => return self.printf(operands()).map(Some),
            "pwd" => return Ok(self.get("PWD").map(|cwd| format!("{cwd}\n"))),
            "eval" => return self.code(&args.join(" "), stdin).map(Some),
            "trap" => {
                return operands().first().map(|code| self.subshell(|tracer| tracer.code(code, stdin))).transpose();
            }
            "source" | "." => return args.first().map(|file| self.run_file(file, stdin)).transpose(),
            "cd" | "pushd" => self.change_folder(operands().first().map(String::as_str))?,
            "popd" => self.change_folder(Some("-"))?,
            "set" if args.first().is_some_and(|first| first == "--") => self.set_parameters(&args[1..]),
            "shift" => {
                let rest = self.get("@").and_then(|all| all.split_once(FIELD_BREAK)).unwrap_or_default().1.to_owned();
                self.spend(rest.len())?;
                self.set("@", rest);
            }
            "unset" => operands().iter().for_each(|name| self.set(name, String::new())),
            "read" | "mapfile" | "readarray" => {
                // A loop would get each line in turn; here the variable stands for them all.
                if let Some(name) = Arguments::parse(args, "d n N p t u").operands.first() {
                    self.set(name, stdin.trim_end().replace('\n', FIELD_BREAK));
                }
            }
            _ if declares(name) => args.iter().try_for_each(|text| self.assign(text).map(drop))?,
            _ => return Ok(None),
        }
        Ok(Some(String::new()))
    }

    pub(super) fn change_folder(&mut self, folder: Option<&str>) -> Result<()> {
        let folder = match folder {
            None => self.get("HOME"),
            Some("-") => self.get("OLDPWD"),
            named => named,
        };
        let folder = folder.unwrap_or(COMPUTED).to_owned();
        let (from, to) = (self.resolve(".")?, self.resolve(&folder)?);
        self.set("OLDPWD", from);
        self.set("PWD", to);
        Ok(())
    }

    fn printf(&mut self, args: &[String]) -> Result<String> {
        let Some((format, values)) = args.split_first() else { return Ok(String::new()) };
        let (format, mut values, mut printed) = (unescape(format), values.iter(), String::new());
        loop {
            self.spend(format.len())?;
            let mut pieces = format.split('%');
            printed.extend(pieces.next());
            for piece in pieces {
                printed.extend(values.next().map(String::as_str));
                printed += piece.split_once(|c: char| c.is_ascii_alphabetic()).unwrap_or_default().1;
            }
            if values.len() == 0 || !format.contains('%') {
                return Ok(printed);
            }
        }
    }
}

fn split_echo_options(args: &[String]) -> (&[String], &[String]) {
    let is_option = |arg: &&String| arg.strip_prefix('-').is_some_and(|rest| rest.bytes().all(|b| b"neE".contains(&b)));
    args.split_at(args.iter().take_while(is_option).count())
}

/// Reads the backslash escapes of `$'…'` and `printf`.
pub fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        plain += before;
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = escape[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&escape[skip..skip + digits], radix).ok();
            (code.and_then(char::from_u32), skip + digits)
        };
        let (character, length) = match escape.chars().next() {
            Some('n') => (Some('\n'), 1),
            Some('t') => (Some('\t'), 1),
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('U') => number(1, 16, 8),
            Some('0'..='7') => number(0, 8, 3),
            Some(quoted @ ('\\' | '\'' | '"')) => (Some(quoted), 1),
            _ => (Some('\\'), 0),
        };
        plain.extend(character);
        rest = &escape[length..];
    }
    plain + rest
}

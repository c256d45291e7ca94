//! Programs that run other programs.

use super::Tracer;
use crate::unknown::COMPUTED;
use crate::{Arguments, Result};

/// For a program that runs the command after its own arguments: the options that take a value, and
/// how many operands come before the command.
fn prefix(program: &str) -> Option<(&'static str, usize)> {
    Some(match program {
        "sudo" => ("u g h p C D R r t T U user group host prompt chdir chroot role type other-user", 0),
        "doas" | "run0" | "pkexec" => ("u C user", 0),
        "env" => ("u C S a unset chdir split-string argv0", 0),
        "exec" => ("a", 0),
        "nice" | "ionice" => ("n c adjustment class classdata", 0),
        "stdbuf" => ("i o e input output error", 0),
        "time" | "strace" | "ltrace" => ("f o e format output", 0),
        "npx" | "bunx" => ("p package", 0),
        "timeout" | "gtimeout" => ("k s kill-after signal", 1),
        "flock" => ("w E timeout conflict-exit-code", 1),
        "chroot" | "taskset" | "chrt" => ("", 1),
        "command" | "builtin" | "nohup" | "setsid" | "busybox" | "toybox" | "caffeinate" | "unbuffer" | "noglob"
        | "fakeroot" | "unshare" | "systemd-run" => ("", 0),
        _ => return None,
    })
}

impl Tracer<'_> {
    /// Runs what `program` would run, if it is a wrapper.
    pub(super) fn wrapper(&mut self, program: &str, args: &[String], stdin: &str) -> Result<Option<String>> {
        if let Some((valued, operands)) = prefix(program) {
            return self.subshell(|tracer| tracer.prefixed(program, valued, operands, args, stdin)).map(Some);
        }
        let printed = match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "csh" | "tcsh" => self.shell(args, stdin),
            "python" | "node" | "perl" | "ruby" | "php" | "pwsh" => self.interpreter(args, stdin),
            "su" | "runuser" | "script" => {
                let code = Arguments::parse(args, "c command").value("c command");
                self.run_shell(code.unwrap_or(stdin), &[], COMPUTED)
            }
            "watch" => self.run_shell(&Arguments::parse_leading(args, "n interval").1.join(" "), &[], stdin),
            "ssh" => self.ssh(args, stdin),
            "xargs" | "parallel" => self.xargs(args, stdin),
            _ => return Ok(None),
        };
        printed.map(Some)
    }

    fn prefixed(
        &mut self,
        program: &str,
        valued: &str,
        operands: usize,
        args: &[String],
        stdin: &str,
    ) -> Result<String> {
        let (options, rest) = Arguments::parse_leading(args, valued);
        let mut command = rest.get(operands..).unwrap_or_default();
        while let [first, rest @ ..] = command
            && (first == "-" || self.assign(first)?)
        {
            command = rest;
        }
        if let Some(folder) = options.value(if program == "env" { "C chdir" } else { "D chdir" }) {
            self.change_folder(Some(folder))?;
        }
        match (program, options.value("S split-string"), command) {
            ("command", ..) if options.has("v V") => Ok(command.join("\n")),
            ("env", Some(line), _) => self.code(&format!("{line} {}", command.join(" ")), stdin),
            ("flock", _, [option, code, ..]) if option == "-c" => self.code(code, stdin),
            ("sudo", _, []) if options.has("s i shell login") => self.code(stdin, COMPUTED),
            _ => self.run(command, stdin),
        }
    }

    fn shell(&mut self, args: &[String], stdin: &str) -> Result<String> {
        match Arguments::parse_leading(args, "o O rcfile init-file") {
            (options, _) if options.has("n") => Ok(String::new()),
            (options, [code, args @ ..]) if options.has("c") => {
                self.run_shell(code, args.get(1..).unwrap_or(&[]), stdin)
            }
            (options, [file, args @ ..]) if !options.has("s") => {
                let code = self.read_operand(file, stdin)?;
                self.run_shell(&code, args, stdin)
            }
            (_, args) => self.run_shell(stdin, args, COMPUTED),
        }
    }

    pub(super) fn run_shell(&mut self, code: &str, args: &[String], stdin: &str) -> Result<String> {
        self.subshell(|tracer| {
            tracer.set_parameters(args);
            tracer.code(code, stdin)
        })
    }

    pub(super) fn run_file(&mut self, file: &str, stdin: &str) -> Result<String> {
        let code = self.read_operand(file, stdin)?;
        self.code(&code, stdin)
    }

    /// Other languages are not read, but where their code comes from is.
    fn interpreter(&mut self, args: &[String], stdin: &str) -> Result<String> {
        const INLINE: &str = "c e m r eval print";
        let (options, rest) = Arguments::parse_leading(args, INLINE);
        let code = match options.value(INLINE) {
            Some(code) => code.to_owned(),
            None => self.read_operand(rest.first().map_or("-", String::as_str), stdin)?,
        };
        self.report_hidden_code(&code);
        Ok(COMPUTED.into())
    }

    /// Another machine is judged as if it were this one.
    fn ssh(&mut self, args: &[String], stdin: &str) -> Result<String> {
        const VALUED: &str = "b c D E e F I i J L l m O o p Q R S W w";
        let after_host = Arguments::parse_leading(args, VALUED).1.get(1..).unwrap_or_default();
        let command = Arguments::parse_leading(after_host, VALUED).1.join(" ");
        self.subshell(|tracer| {
            tracer.change_folder(None)?;
            if command.is_empty() { tracer.code(stdin, COMPUTED) } else { tracer.code(&command, stdin) }
        })
    }

    fn xargs(&mut self, args: &[String], stdin: &str) -> Result<String> {
        const VALUED: &str = "a d E I j L n P s arg-file delimiter max-args max-procs max-chars jobs";
        let (options, rest) = Arguments::parse_leading(args, VALUED);
        let mut lists = rest.split(|arg| arg == ":::");
        let command = lists.next().unwrap_or_default();
        let items = lists.flatten().map(String::as_str).chain(stdin.split(['\0', ' ', '\t', '\n']));
        let items = items.filter(|item| !item.is_empty());
        let placeholder = options.value("I replace").filter(|text| !text.is_empty()).unwrap_or("{}");
        if command.iter().any(|word| word.contains(placeholder)) {
            return items.map(|item| self.run_with(command, placeholder, item)).collect();
        }
        let program = command.is_empty().then(|| "echo".to_owned());
        let argv: Vec<String> =
            program.into_iter().chain(command.iter().cloned()).chain(items.map(Into::into)).collect();
        self.run(&argv, COMPUTED)
    }
}

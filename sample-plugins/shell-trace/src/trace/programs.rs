//! Running a program, and guessing what it prints.

use super::Tracer;
use crate::unknown::{self, COMPUTED, DOWNLOADED, OBSCURED};
use crate::{Arguments, Invocation, Result, Step, path};

/// Tests of `find` that pick some files and leave the others.
const FIND_FILTERS: &[&str] = &[
    "-name",
    "-iname",
    "-path",
    "-ipath",
    "-wholename",
    "-regex",
    "-iregex",
    "-lname",
    "-empty",
    "-newer",
    "-mtime",
    "-mmin",
    "-atime",
    "-amin",
    "-ctime",
    "-cmin",
    "-size",
    "-perm",
    "-user",
    "-group",
    "-inum",
    "-samefile",
    "-xtype",
];

impl Tracer<'_> {
    pub(super) fn run(&mut self, argv: &[String], stdin: &str) -> Result<String> {
        let Some((command, args)) = argv.split_first() else { return Ok(String::new()) };
        let cwd_length = self.get("PWD").map_or(0, str::len);
        // An observer may resolve each argument against the working folder.
        self.spend(stdin.len() + cwd_length.saturating_sub(256) * argv.len())?;
        if self.report_hidden_code(command) {
            return Ok(COMPUTED.into());
        }
        if let Some(body) = self.functions.get(command).cloned() {
            return self.call(command, &body, args, stdin);
        }
        let program = path::file_name(command);
        let cwd = self.variables.get("PWD").map(String::as_str).or(self.start.cwd).unwrap_or(COMPUTED);
        (self.observe)(Step::Run(Invocation { program, args, cwd }));
        if command.contains('/') && !self.files.is_empty() {
            let text = self.read(command)?;
            if text != COMPUTED
                && text.lines().next().is_some_and(|line| !line.starts_with("#!") || line.contains("sh"))
            {
                return self.run_shell(&text, args, stdin);
            }
        }
        if let Some(printed) = self.builtin(command, args, stdin)? {
            return Ok(printed);
        }
        match self.nested(|tracer| tracer.wrapper(program, args, stdin))? {
            Some(printed) => Ok(printed),
            None => self.output(program, args, stdin),
        }
    }

    /// Reports `code` if it is such that nobody has read it, and says whether it was.
    pub(super) fn report_hidden_code(&mut self, code: &str) -> bool {
        let step = match code {
            _ if code.starts_with(DOWNLOADED) => Step::RunDownload,
            _ if code.starts_with(OBSCURED) => Step::RunObscured,
            _ => return false,
        };
        (self.observe)(step);
        true
    }

    fn output(&mut self, program: &str, args: &[String], stdin: &str) -> Result<String> {
        let operands = || Arguments::parse(args, "").operands;
        match program {
            "curl" | "wget" => self.download(program, args),
            "fetch" | "http" | "https" | "xh" | "nc" | "ncat" => Ok(DOWNLOADED.into()),
            "find" => self.nested(|tracer| tracer.find(args)),
            "which" => Ok(operands().join("\n")),
            "whoami" => Ok(self.get("USER").unwrap_or(COMPUTED).into()),
            "realpath" | "readlink" => operands().iter().map(|path| Ok(self.resolve(path)? + "\n")).collect(),
            "dirname" => operands().iter().map(|path| Ok(self.resolve(&format!("{path}/.."))? + "\n")).collect(),
            "cat" if !operands().is_empty() => operands().iter().map(|file| self.read_operand(file, stdin)).collect(),
            "cat" | "sort" | "uniq" => Ok(stdin.into()),
            "tee" => {
                let arguments = Arguments::parse(args, "");
                let append = arguments.has("a append");
                arguments.operands.iter().try_for_each(|file| self.write(file, stdin, append))?;
                Ok(stdin.into())
            }
            _ if stdin.contains(DOWNLOADED) => Ok(DOWNLOADED.into()),
            _ if stdin.contains(OBSCURED) || !stdin.is_empty() && !unknown::is_in(stdin) => Ok(OBSCURED.into()),
            _ => Ok(COMPUTED.into()),
        }
    }

    pub(super) fn read_operand(&mut self, file: &str, stdin: &str) -> Result<String> {
        if matches!(file, "-" | "/dev/stdin") {
            self.spend(stdin.len()).map(|()| stdin.into())
        } else {
            self.read(file)
        }
    }

    fn download(&mut self, program: &str, args: &[String]) -> Result<String> {
        let output = if program == "curl" { "o output" } else { "O output-document" };
        let arguments = Arguments::parse(args, output);
        let url = arguments.operands.iter().find(|operand| operand.contains("://"));
        let keeps_name = program == "wget" || arguments.has("O remote-name");
        match arguments.value(output).or(url.filter(|_| keeps_name).map(|url| path::file_name(url))) {
            None | Some("-" | "/dev/stdout") => Ok(DOWNLOADED.into()),
            Some(file) => self.write(file, DOWNLOADED, false).map(|()| String::new()),
        }
    }

    /// Runs the actions of a `find` on what it finds: `ROOT/*` if that is everything.
    fn find(&mut self, args: &[String]) -> Result<String> {
        let args = &args[args.iter().take_while(|arg| matches!(arg.as_str(), "-H" | "-L" | "-P")).count()..];
        let (roots, mut rest) = args.split_at(args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).count());
        let roots = if roots.is_empty() { &[".".to_owned()] } else { roots };
        let found = |name: &str| roots.iter().map(|root| format!("{root}/{name}")).collect::<Vec<_>>();
        let (mut name, mut is_negated) = ("*".to_owned(), false);
        while let [word, after @ ..] = rest {
            rest = after;
            let action = match word.as_str() {
                "-delete" => &["rm".to_owned(), "{}".to_owned()],
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let action;
                    (action, rest) = rest.split_at(rest.iter().take_while(|arg| *arg != ";" && *arg != "+").count());
                    action
                }
                filter => {
                    let value = rest.first().map_or("", String::as_str);
                    if FIND_FILTERS.contains(&filter) && !is_negated && value != "*" {
                        name = format!("{COMPUTED}/{}", if filter.ends_with("name") { value } else { COMPUTED });
                    }
                    is_negated = matches!(filter, "!" | "-not");
                    continue;
                }
            };
            for root in roots {
                self.run_with(action, "{}", &format!("{root}/{name}"))?;
            }
        }
        self.spend(roots.len() * name.len())?;
        Ok(found(&name).join("\n"))
    }

    /// Runs `template` with `item` in the place of `placeholder`.
    pub(super) fn run_with(&mut self, template: &[String], placeholder: &str, item: &str) -> Result<String> {
        let cost =
            template.iter().map(|word| word.len() + word.matches(placeholder).count().saturating_mul(item.len()));
        cost.into_iter().try_for_each(|cost| self.spend(cost))?;
        let argv: Vec<String> = template.iter().map(|word| word.replace(placeholder, item)).collect();
        self.run(&argv, COMPUTED)
    }
}

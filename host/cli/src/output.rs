//! Printing for a person or for a program, and asking a person.
//!
//! Plugins write much of what is shown, so all text passes through here to lose its terminal escapes.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use console::{Alignment, measure_text_width, pad_str, style};
use indicatif::{ProgressBar, ProgressStyle};
use plugward_formats::text::{printable, printable_lines};
use serde::Serialize;

/// How the user wants results.
#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints a command's result: `value` as JSON, or else what `describe` writes.
    pub fn show<T: Serialize + ?Sized>(self, value: &T, describe: impl FnOnce(&mut Page)) -> Result<()> {
        let mut page = Page::default();
        if self.json {
            page.0 = serde_json::to_string_pretty(value)? + "\n";
        } else {
            describe(&mut page);
        }
        page.print()
    }

    /// Whether there is a person to answer a question.
    pub fn can_ask(self) -> bool {
        !self.json && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    /// Asks a question whose answer is no unless the user says yes.
    pub fn confirm(self, question: &str) -> Result<bool> {
        Page(format!("\n{} [y/N] ", style(printable(question)).bold())).print()?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Reads a line without showing it as it is typed.
    pub fn read_secret(self, label: &str) -> Result<String> {
        if io::stdin().is_terminal() {
            let terminal = console::Term::stderr();
            terminal.write_str(&format!("{}: ", printable(label)))?;
            return Ok(terminal.read_secure_line()?);
        }
        io::stdin()
            .lines()
            .next()
            .with_context(|| format!("standard input holds no value for {label}"))?
            .map_err(Into::into)
    }

    /// Tells the user of a problem that did not stop the command.
    pub fn warn(self, problem: impl ToString) {
        eprintln!("{} {}", style("warning:").yellow().bold().for_stderr(), printable_lines(&problem.to_string()));
    }

    /// Shows `activity` with a spinner until `work` is done.
    pub async fn waiting<T>(self, activity: &'static str, work: impl Future<Output = T>) -> T {
        let _bar = self.progress(1).with_message(activity);
        work.await
    }

    /// A bar of `steps` steps, drawn only on a terminal.
    pub fn progress(self, steps: u64) -> ProgressBar {
        let template =
            ProgressStyle::with_template("{spinner} [{bar:20}] {msg} {elapsed}").expect("the template is valid");
        let bar = ProgressBar::new(steps)
            .with_style(template.progress_chars("=> "))
            .with_finish(indicatif::ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(80));
        }
        bar
    }
}

/// Text for a person.
#[derive(Default)]
pub struct Page(String);

impl Page {
    /// Adds exactly one line, whatever `text` holds.
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0.extend([&printable(text.as_ref()), "\n"]);
    }

    /// Adds text of any number of lines.
    pub fn text(&mut self, text: &str) {
        self.0.extend([&printable_lines(text), "\n"]);
    }

    /// Adds one line of JSON, for a stream of them.
    pub fn json_line(&mut self, value: &impl Serialize) {
        self.0 += &format!("{}\n", serde_json::json!(value));
    }

    /// Adds each label that has a value, with that value beside it.
    pub fn fields<const N: usize>(&mut self, fields: [(&str, Option<String>); N]) {
        let filled = |(label, value): (&str, Option<String>)| Some([label.into(), value.filter(|it| !it.is_empty())?]);
        self.table("  ", fields.into_iter().filter_map(filled));
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}{}\n", style(printable(text)).bold());
    }

    /// Adds rows in aligned columns, each after `indent`.
    pub fn table<const N: usize>(&mut self, indent: &str, rows: impl IntoIterator<Item = [String; N]>) {
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned())).collect();
        let widths: [usize; N] =
            std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
        for row in &rows {
            let cells: Vec<_> =
                row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None)).collect();
            self.0.extend([indent, cells.join("  ").trim_end(), "\n"]);
        }
    }

    /// Adds a table under a row of titles, or else says `if_empty`.
    pub fn listing<const N: usize>(
        &mut self,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        if_empty: &str,
    ) {
        let mut rows = rows.into_iter().peekable();
        match rows.peek() {
            Some(_) => self.table("", [titles.map(str::to_owned)].into_iter().chain(rows)),
            None => self.line(if_empty),
        }
    }

    pub fn print(&self) -> Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(self.0.as_bytes())?;
        Ok(stdout.flush()?)
    }
}

//! A conversation on a terminal: the answer on standard output, and all else on standard error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use console::{Key, Term, style};
use plugward_formats::text::{printable, printable_lines};
use plugward_runtime::conversation::{Frontend, ToolUse, Update};
use rustix::termios::{QueueSelector, tcflush};
use serde_json::Value;

use crate::output::Output;

pub struct Terminal {
    output: Output,
    is_mid_line: AtomicBool,
    /// Subagents that work in parallel ask one at a time.
    asking: tokio::sync::Mutex<()>,
}

impl Terminal {
    pub fn new(output: Output) -> Self {
        Self { output, is_mid_line: AtomicBool::new(false), asking: tokio::sync::Mutex::new(()) }
    }

    pub fn end_line(&self) {
        if self.is_mid_line.load(Ordering::Relaxed) {
            self.write("\n");
        }
    }

    pub fn notice(&self, text: &str) {
        self.end_line();
        eprintln!("{}", style(printable_lines(text)).yellow().for_stderr());
    }

    /// The turn goes on if the reader has left, so that its transcript is whole.
    fn write(&self, text: &str) {
        self.is_mid_line.store(!text.ends_with('\n'), Ordering::Relaxed);
        let mut stdout = io::stdout().lock();
        _ = stdout.write_all(printable_lines(text).as_bytes()).and_then(|()| stdout.flush());
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn show(&self, update: Update<'_>) {
        match update {
            Update::Text(text) if !self.output.json && !text.is_empty() => self.write(text),
            Update::Notice(text) => self.notice(text),
            Update::Call(call) => {
                self.end_line();
                eprintln!("{}", style(format!("• {}", printable(&call.title()))).dim().for_stderr());
            }
            Update::Called { output, is_error: true, .. } => {
                eprintln!("  {}", style(printable(output.lines().next().unwrap_or_default())).red().for_stderr());
            }
            Update::Text(_) | Update::Called { .. } => {}
        }
    }

    async fn approve(&self, call: &ToolUse, reason: Option<&str>) -> Option<bool> {
        let _turn = self.output.can_ask().then_some(self.asking.lock())?.await;
        // All of the input, since what is hidden cannot be approved.
        for (key, value) in call.input.as_object().into_iter().flatten() {
            let value = if let Value::String(text) = value { text.clone() } else { value.to_string() };
            eprintln!("  {}: {}", printable(key), printable_lines(&value).replace('\n', "\n  | "));
        }
        reason.iter().for_each(|reason| self.notice(reason));
        eprint!("{} [y/N] ", style(format!("Allow {}?", printable(&call.name))).bold().for_stderr());
        // A key that was typed ahead is no answer to this question.
        _ = tcflush(io::stdin(), QueueSelector::IFlush);
        let key = tokio::task::spawn_blocking(|| Term::stdout().read_key()).await;
        let is_allowed = matches!(key, Ok(Ok(Key::Char('y' | 'Y'))));
        eprintln!("{}", if is_allowed { "yes" } else { "no" });
        Some(is_allowed)
    }
}

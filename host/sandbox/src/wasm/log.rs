//! What a call logs and prints. The start is kept, and a call that floods is stopped.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::Exceeded;

/// The most bytes that a call may log and print in all.
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// The most bytes kept of the log, and of each stream.
const MAX_KEPT_BYTES: usize = 64 << 10;
/// What a logged line costs besides its text, so that empty lines count too.
const LINE_BYTES: usize = 64;
/// The most bytes kept of a call's last words.
const MAX_TAIL_BYTES: usize = 1 << 10;

/// How much a line matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// For the plugin's author.
    Debug,
    /// Ordinary. Standard output has this level.
    Info,
    /// Something may be wrong. Standard error has this level.
    Warn,
    /// Something is wrong.
    Error,
}

/// One entry of a call's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    /// How much it matters.
    pub level: Level,
    /// The plugin's text, which may span lines. Escape it before showing it.
    pub message: String,
}

/// One of the two standard streams.
#[derive(Debug, Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

/// One call's log. It allocates nothing until something is written.
#[derive(Default)]
pub struct Log(Option<Arc<Mutex<Written>>>);

#[derive(Default)]
struct Written {
    total: usize,
    is_cut: bool,
    lines: Vec<LogLine>,
    logged: usize,
    printed: [Vec<u8>; 2],
    tail: Vec<u8>,
}

impl Log {
    pub fn add(&mut self, level: Level, message: &str) -> Result<(), Exceeded> {
        let mut written = self.0.get_or_insert_default().lock();
        written.count(message.len() + LINE_BYTES)?;
        if level == Level::Error {
            written.tail = message[..message.floor_char_boundary(MAX_TAIL_BYTES)].into();
        }
        let room = MAX_KEPT_BYTES.saturating_sub(written.logged);
        written.is_cut |= room == 0 || message.len() > room;
        if room > 0 {
            written.logged += message.len() + LINE_BYTES;
            written.lines.push(LogLine { level, message: message[..message.floor_char_boundary(room)].into() });
        }
        Ok(())
    }

    pub fn stream(&mut self, stream: Stream) -> DynOutputStream {
        Box::new(Printer { written: self.0.get_or_insert_default().clone(), stream })
    }

    /// The last error logged and the end of standard error, which is where a panic's message goes.
    pub fn last_words(&self) -> String {
        let Some(written) = &self.0 else { return String::new() };
        let tail = String::from_utf8_lossy(&written.lock().tail).into_owned();
        // Rust advises setting a variable that does nothing here.
        let lines = tail.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"));
        lines.collect::<Vec<_>>().join(" ")
    }

    pub fn finish(&mut self) -> Vec<LogLine> {
        let Some(written) = self.0.take() else { return Vec::new() };
        let Written { mut lines, printed, is_cut, .. } = std::mem::take(&mut *written.lock());
        for (level, bytes) in [Level::Info, Level::Warn].into_iter().zip(printed) {
            let text = String::from_utf8_lossy(&bytes);
            if !text.trim().is_empty() {
                lines.push(LogLine { level, message: text.trim_matches('\n').into() });
            }
        }
        if is_cut {
            lines.push(LogLine { level: Level::Warn, message: format!("[cut at {} KiB]", MAX_KEPT_BYTES >> 10) });
        }
        lines
    }
}

impl Written {
    fn count(&mut self, bytes: usize) -> Result<(), Exceeded> {
        self.total += bytes;
        if self.total > MAX_OUTPUT_BYTES { Err(Exceeded::bytes(MAX_OUTPUT_BYTES as u64, "of output")) } else { Ok(()) }
    }

    fn print(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Exceeded> {
        self.count(bytes.len())?;
        let kept = &mut self.printed[stream as usize];
        let room = MAX_KEPT_BYTES - kept.len();
        kept.extend(&bytes[..bytes.len().min(room)]);
        self.is_cut |= bytes.len() > room;
        if let Stream::Err = stream {
            self.tail.extend(bytes);
            self.tail.drain(..self.tail.len().saturating_sub(MAX_TAIL_BYTES));
        }
        Ok(())
    }
}

struct Printer {
    written: Arc<Mutex<Written>>,
    stream: Stream,
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.written.lock().print(self.stream, &bytes).map_err(|exceeded| StreamError::Trap(exceeded.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_KEPT_BYTES)
    }
}

#[async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

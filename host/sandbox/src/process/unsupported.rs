//! Systems on which no command is run.

use std::io::{self, PipeReader, PipeWriter};

use super::child::Reporter;
use super::{Command, Support};

const CAUSE: &str = "that needs Linux on x86-64 or AArch64; Wasm plugins work on any system";

pub enum Handle {}

impl Handle {
    pub fn kill(&self) {
        match *self {}
    }
}

pub fn support() -> Result<Support, &'static str> {
    Err(CAUSE)
}

pub fn start(_: Command, _: Reporter) -> io::Result<(Handle, PipeWriter, [PipeReader; 2])> {
    Err(io::Error::new(io::ErrorKind::Unsupported, CAUSE))
}

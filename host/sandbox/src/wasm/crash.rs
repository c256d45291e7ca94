//! Turns wasmtime's errors into words that a plugin's user and author can act on.

use std::fmt::Write;

use rustc_demangle::demangle;
use wasmtime::component::ResourceTableError;
use wasmtime::{Error, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::limits::{MAX_HANDLES, MAX_STACK};
use crate::{Exceeded, Failure};

const MAX_FRAMES: usize = 6;
const MAX_NAME_CHARS: usize = 160;

/// The system had no room for an instance.
#[derive(Debug, thiserror::Error)]
#[error("no instance could be made: {0}")]
struct NoInstance(String);

/// Marks an error in instantiation as the host's, unless the guest's start-up code caused it.
pub fn while_instantiating(error: Error) -> Error {
    let is_guests = error.is::<WasmBacktrace>() || error.is::<Trap>() || error.is::<Exceeded>();
    if is_guests { error } else { NoInstance(format!("{error:#}")).into() }
}

/// Why a call trapped, with the guest's own `last_words` and its stack.
pub fn explain(error: &Error, last_words: &str) -> Failure {
    if let Some(cause) = error.downcast_ref::<NoInstance>() {
        return Failure::Unavailable(cause.to_string());
    }
    let mut text = if let Some(exceeded) = error.downcast_ref::<Exceeded>() {
        exceeded.to_string()
    } else if error.downcast_ref() == Some(&Trap::StackOverflow) {
        Exceeded::bytes(MAX_STACK as u64, "of stack").to_string()
    } else if is_out_of_handles(error) {
        Exceeded(format!("{MAX_HANDLES} handles")).to_string()
    } else {
        let cause = match error.downcast_ref() {
            Some(I32Exit(status)) => format!("it exited with status {status}"),
            None => error.root_cause().to_string(),
        };
        match error.downcast_ref() {
            _ if last_words.is_empty() => cause,
            // That is how every panic ends, so it adds nothing to the message.
            Some(Trap::UnreachableCodeReached) => last_words.into(),
            _ => format!("{last_words} ({cause})"),
        }
    };
    let frames = error.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
    let names = frames.iter().filter_map(|frame| frame.func_name()).map(|name| format!("{:#}", demangle(name)));
    for name in names.skip_while(|name| is_panic_machinery(name)).take(MAX_FRAMES) {
        _ = write!(text, "\n    at {name:.MAX_NAME_CHARS$}");
    }
    Failure::Crashed(text)
}

/// The host's table and the instance's fill up together, and only the first has a typed error.
fn is_out_of_handles(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(ResourceTableError::Full))
        || error.root_cause().to_string().contains("handle limit exceeded")
}

fn is_panic_machinery(name: &str) -> bool {
    ["abort", "panic", "rust_begin_unwind", "short_backtrace"].iter().any(|part| name.contains(part))
}

//! Hooks: the events that agents send, the answers that hooks give, and which hook hears what.

mod afk;
mod answer;
mod claude;
mod client;
mod codex;
mod compound;
mod definition;
mod event;
mod fixture;
mod gemini;
mod lint;
mod matcher;
mod object;
mod output;
mod patch;
mod reader;
mod selection;

pub use answer::{Answer, Decision, Verdict};
pub use client::{Client, read_event_bytes};
pub use definition::{Handler, HookDefinition, OnFailure, Timing};
pub use event::{Detail, Event, InvalidEvent, MAX_EVENT_BYTES, ToolCall, is_gating};
pub use fixture::Fixture;
pub(crate) use lint::lint;
pub use matcher::Matcher;
pub use output::{NoVerdict, announces_async};
pub(crate) use reader::HookReader;
pub use reader::{event_meant_by, read_hooks};
pub use selection::Mismatch;

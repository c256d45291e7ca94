//! Hooks: the events that agents send, the answers that hooks give, and which hook hears what.

mod answer;
mod claude;
mod client;
mod event;
mod matcher;

pub use answer::{Answer, Decision, Verdict};
pub use client::{Client, read_event_bytes};
pub use event::{Detail, Event, InvalidEvent, MAX_EVENT_BYTES, ToolCall, is_gating};
pub use matcher::Matcher;

//! Tools that touch many files or addresses in one call, such as Codex's `apply_patch`.
//!
//! Guards are written for tools that touch one, so such a call is also heard in pieces: one event
//! for each. A hook hears either the pieces or the whole, never both.

use serde_json::{Value, json};

use super::event::absolute;
use super::object::Object;
use super::patch::{self, Operation};
use super::{Event, InvalidEvent, MAX_EVENT_BYTES, ToolCall};

/// The most pieces in one call. Each costs a run of every matching hook.
const MAX_PIECES: usize = 1000;

/// The tools that the pieces of a compound tool answer to. Any other tool has none.
fn stands_for(tool: &str) -> &'static [&'static str] {
    match tool {
        "apply_patch" => &["Write", "Edit"],
        "read_many_files" => &["Read"],
        "web_fetch" => &["WebFetch"],
        _ => &[],
    }
}

pub(super) fn is_compound(tool: &str) -> bool {
    !stands_for(tool).is_empty()
}

/// Whether a hook whose matcher `takes` some subjects hears `event`.
///
/// It hears the whole only if it `wants_whole` or would miss the pieces.
pub(super) fn selects(event: &Event, wants_whole: bool, takes: impl Fn(Option<&str>) -> bool) -> bool {
    let takes_pieces = |tool| stands_for(tool).iter().any(|name| takes(Some(name)));
    match (&event.piece_of, event.tool()) {
        (Some(whole), _) => !wants_whole && takes_pieces(whole),
        (None, Some(call)) if takes_pieces(&call.name) => wants_whole,
        _ => takes(event.subject.as_deref()),
    }
}

impl Event {
    /// Whether this event is about a call that [`Self::pieces`] splits.
    pub fn has_pieces(&self) -> bool {
        self.tool().is_some_and(|call| is_compound(&call.name))
    }

    /// One event for each file or address of a compound call, made as they are needed.
    pub fn pieces(&self) -> Result<impl Iterator<Item = Result<Self, InvalidEvent>> + use<>, InvalidEvent> {
        let call = self.tool().filter(|call| is_compound(&call.name));
        let calls = call.map(|call| self.split(call)).transpose().map_err(InvalidEvent)?.unwrap_or_default();
        let (mut fields, client) = (Object::parse(self.payload())?, self.client);
        fields.set("piece_of", call.map(|call| &call.name));
        Ok(calls.into_iter().map(move |(tool, input)| {
            fields.set("tool_name", tool);
            fields.set("tool_input", input);
            Ok(Self { client, ..fields.to_event()? })
        }))
    }

    fn split(&self, call: &ToolCall) -> Result<Vec<(&'static str, Value)>, String> {
        let input = Object::parse(call.input.get()).map_err(|error| error.0)?;
        let path = |written: &str| absolute(written, self.cwd.as_deref());
        let missing = |field| format!("{} needs `{field}`", call.name);
        match call.name.as_str() {
            "apply_patch" => {
                let patch = input.text("command").ok_or_else(|| missing("command"))?;
                within_limit(patch::changes(&patch)?.iter().flat_map(|change| file_calls(change, path)))
            }
            "read_many_files" => {
                let files =
                    input.get("include").and_then(|files| serde_json::from_str::<Vec<String>>(files.get()).ok());
                let files = files.ok_or_else(|| missing("include"))?;
                within_limit(files.iter().map(|file| ("Read", json!({"file_path": path(file)}))))
            }
            _ => {
                let prompt = input.text("prompt").unwrap_or_default();
                let named = input.text("url");
                let urls =
                    named.as_deref().into_iter().chain(prompt.split_whitespace().filter(|it| it.contains("://")));
                let urls = within_limit(urls)?;
                if urls.len() * prompt.len() > MAX_EVENT_BYTES {
                    let limit = MAX_EVENT_BYTES >> 20;
                    return Err(format!("its prompt, once for each address, is larger than the limit of {limit} MiB"));
                }
                Ok(urls.iter().map(|url| ("WebFetch", json!({"url": url, "prompt": prompt}))).collect())
            }
        }
    }
}

fn within_limit<T>(pieces: impl Iterator<Item = T>) -> Result<Vec<T>, String> {
    let pieces: Vec<_> = pieces.take(MAX_PIECES + 1).collect();
    if pieces.len() > MAX_PIECES {
        return Err(format!("it touches more than the limit of {MAX_PIECES} files or addresses"));
    }
    Ok(pieces)
}

/// A deletion empties a file, and a move writes its destination.
fn file_calls(change: &patch::Change<'_>, path: impl Fn(&str) -> String) -> Vec<(&'static str, Value)> {
    let write = |file| ("Write", json!({"file_path": path(file), "content": change.new}));
    match change.operation {
        Operation::Add | Operation::Delete => vec![write(change.path)],
        Operation::Update { moves_to } => {
            let edit = json!({"file_path": path(change.path), "old_string": change.old, "new_string": change.new});
            [("Edit", edit)].into_iter().chain(moves_to.map(write)).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hook::Matcher;

    fn event(tool: &str, input: Value) -> Event {
        let event = json!({"hook_event_name": "PreToolUse", "cwd": "/w", "tool_name": tool, "tool_input": input});
        Event::parse(event.to_string()).unwrap()
    }

    fn pieces(event: &Event) -> Vec<Event> {
        event.pieces().unwrap().map(Result::unwrap).collect()
    }

    fn calls(event: &Event) -> Vec<String> {
        let describe = |piece: &Event| piece.tool().map(|call| format!("{} {}", call.name, call.input));
        pieces(event).iter().filter_map(describe).collect()
    }

    #[test]
    fn a_patch_is_a_write_or_an_edit_of_each_absolute_path() {
        let patch = "*** Add File: ../a\n+1\n*** Delete File: /b\n*** Update File: c\n*** Move to: d\n@@\n-2\n+3\n";
        let expected = [
            r#"Write {"file_path":"/a","content":"1\n"}"#,
            r#"Write {"file_path":"/b","content":""}"#,
            r#"Edit {"file_path":"/w/c","old_string":"2\n","new_string":"3\n"}"#,
            r#"Write {"file_path":"/w/d","content":"3\n"}"#,
        ];
        assert_eq!(calls(&event("apply_patch", json!({"command": patch}))), expected);
    }

    #[test]
    fn every_file_read_and_every_address_fetched_is_a_piece() {
        let read = calls(&event("read_many_files", json!({"include": ["a", ".env"]})));
        assert_eq!(read, [r#"Read {"file_path":"/w/a"}"#, r#"Read {"file_path":"/w/.env"}"#]);
        let fetched = calls(&event("web_fetch", json!({"prompt": "compare https://a.test and https://b.test"})));
        assert!(matches!(&fetched[..], [_, second] if second.starts_with(r#"WebFetch {"url":"https://b.test""#)));
    }

    #[test]
    fn a_hook_hears_the_pieces_or_the_whole_but_never_both() {
        let whole = event("apply_patch", json!({"command": "*** Update File: a\n@@\n-1\n+2\n"}));
        let heard = |written, wants_whole| {
            let matcher = Matcher::new(Some(written)).unwrap();
            [&whole, &pieces(&whole)[0]].map(|event| selects(event, wants_whole, |name| matcher.matches(name)))
        };
        for matcher in ["*", "Write", "Edit|apply_patch"] {
            assert_eq!((heard(matcher, false), heard(matcher, true)), ([false, true], [true, false]), "{matcher}");
        }
        assert_eq!(heard("apply_patch", false), [true, false]);
        assert_eq!(heard("Bash", true), [false, false]);
    }
}

//! A JSON object to edit, whose other fields keep their very bytes.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::event::text;
use super::{Event, InvalidEvent};

#[derive(Debug, Clone, Default, Serialize)]
pub(super) struct Object(IndexMap<String, Box<RawValue>>);

impl Object {
    pub fn parse(json: &str) -> Result<Self, InvalidEvent> {
        serde_json::from_str(json).map(Self).map_err(|error| InvalidEvent(error.to_string()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&RawValue> {
        self.0.get(key).map(AsRef::as_ref)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        text(self.get(key))
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        Self::parse(self.get(key)?.get()).ok()
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.to_owned(), to_raw_value(&value).expect("it is already JSON, or text"));
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        if let Some(value) = self.0.shift_remove(from) {
            self.0.insert(to.to_owned(), value);
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it has only text keys")
    }

    pub fn to_event(&self) -> Result<Event, InvalidEvent> {
        Event::parse(self.to_json())
    }
}

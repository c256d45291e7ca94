//! Shapes that hooks' and servers' JSON have in common.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::dialect::Dialect;

/// `command`, which Muse writes as a list.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`command` must be a string or a list of strings")]
pub(crate) enum Command {
    Line(String),
    Words(Vec<String>),
}

impl Command {
    /// The program and all of its arguments.
    pub fn with_args(self, args: Vec<String>) -> Vec<String> {
        match self {
            Self::Line(program) => [vec![program], args].concat(),
            Self::Words(words) => [words, args].concat(),
        }
    }
}

/// People also write a number between quotes.
pub(crate) fn number(field: &str, value: &Value) -> Result<Option<f64>, String> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    if number.is_some() || value.is_null() { Ok(number) } else { Err(format!("its `{field}` is not a number")) }
}

/// A time that may be given in milliseconds or in seconds. Milliseconds win.
pub(crate) fn duration(millis: Option<f64>, seconds: Option<f64>) -> Result<Option<Duration>, &'static str> {
    let positive = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    let seconds = millis.map(|millis| millis / 1000.0).or(seconds);
    seconds.map(|seconds| positive(seconds).ok_or("a timeout must be a number above 0")).transpose()
}

/// Text that depends on what some JSON says in a dialect, and not on its spacing or the order of its keys.
pub(crate) fn canonical(dialect: Dialect, mut value: Value) -> String {
    value.sort_all_objects();
    format!("{dialect} {value}")
}

/// Words as one line that a shell would split the same way.
pub(crate) fn command_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|word| crate::text::shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// Reads an object all of whose keys are optional. An error names the key at fault.
pub(crate) fn fields<T: DeserializeOwned>(object: &Value) -> Result<T, String> {
    T::deserialize(object).map_err(|error| {
        let fails_alone = |(key, value): &(&String, &Value)| T::deserialize(&json!({*key: value})).is_err();
        match object.as_object().and_then(|fields| fields.iter().find(fails_alone)) {
            Some((key, _)) => format!("in its `{key}`, {error}"),
            None => error.to_string(),
        }
    })
}

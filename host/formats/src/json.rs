//! Reads the JSON that people write, and points out its slips.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

use crate::diagnostic::Diagnostic;
use crate::text;

/// Reads `json`, which is the text of `path`.
pub(crate) fn parse<T: DeserializeOwned>(json: &str, path: &Path) -> Result<T, Diagnostic> {
    if json.trim().is_empty() {
        return Err(Diagnostic::error(path, "is empty").with_fix("write JSON in it, or delete it"));
    }
    serde_json::from_str(json).and_then(|DistinctKeys| serde_json::from_str(json)).map_err(|error| {
        let diagnostic = Diagnostic::error(path, &error).at_line(error.line());
        let line = json.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let culprit = line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next());
        match (error.classify(), culprit) {
            (Category::Data, _) => diagnostic,
            // Web pages and word processors put in spaces and quotes that look like the plain ones.
            (_, Some(c)) if !c.is_ascii() => {
                diagnostic.with_fix(format!("replace the `{c}` there, U+{:04X}, with a plain space or quote", c as u32))
            }
            _ => diagnostic.with_fix("write plain JSON: double quotes, no comments, no trailing commas"),
        }
    })
}

/// Whether a key is there for readers and editors. JSON has no comments, so people write `"//"` or `"_comment"`.
pub(crate) fn is_remark(key: &str) -> bool {
    key.starts_with("//") || matches!(key, "$schema" | "$comment" | "_comment")
}

/// Warns of each of `keys` that just misses a `known` one. Other tools have keys of their own, so the rest pass.
pub(crate) fn misspelt_keys<'a>(
    keys: impl IntoIterator<Item = &'a String>,
    known: &[&str],
    place: Option<&str>,
    path: &Path,
) -> Vec<Diagnostic> {
    let warn = |key: &String| {
        let meant = text::nearest(key, known.iter().copied())?;
        let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
        Some(Diagnostic::warning(path, format!("`{key}`{place} is ignored")).with_fix(format!("write `{meant}`")))
    };
    keys.into_iter().filter(|key| !known.contains(&key.as_str())).filter_map(warn).collect()
}

/// Any JSON in which no object repeats a key. serde_json would keep the last, so that a second `PreToolUse`, pasted
/// below the first, would take its guards away in silence.
struct DistinctKeys;

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for DistinctKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($value:ty)?)),*) => { $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })* };
}

impl<'de> Visitor<'de> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self) = items.next_element()? {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(Key(key)) = entries.next_key()? {
            if let Some(key) = seen.replace(key).filter(|key| !is_remark(key)) {
                return Err(de::Error::custom(format!("`{key}` is given twice")));
            }
            entries.next_value::<Self>()?;
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(json: &str) -> Result<Value, Diagnostic> {
        parse(json, Path::new("hooks.json"))
    }

    #[test]
    fn a_repeated_key_is_refused_at_any_depth_unless_it_is_a_remark() {
        let problem = read("[{\"hooks\": {\"Stop\": [1.5],\n\"St\\u006fp\": null}}]").unwrap_err();
        assert!(problem.to_string().starts_with("hooks.json:2: `Stop` is given twice"), "{problem}");
        assert_eq!(read(r#"{"//": "x", "a": {"a": -1}, "//": "y"}"#).unwrap()["a"], json!({"a": -1}));
    }

    #[test]
    fn a_slip_that_cannot_be_seen_is_named() {
        for (json, character) in [("{\n\u{a0} \"a\": 1}", "U+00A0"), ("{\"é\": “b”}", "U+201C")] {
            assert!(read(json).unwrap_err().fix.unwrap().contains(character), "{json}");
        }
        assert_eq!(read(" \n").unwrap_err().message, "is empty");
    }
}

//! A plugin's options: what its `userConfig` declares, and the values in force.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::binding::Binding;

/// The type of an option's value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OptionType {
    /// Any text.
    #[default]
    String,
    /// A number, between `min` and `max`.
    Number,
    /// `true` or `false`.
    Boolean,
    /// The path of a folder.
    Directory,
    /// The path of a file.
    File,
}

/// One entry of `userConfig`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OptionSpec {
    /// The type of its value.
    pub r#type: OptionType,
    /// A short label.
    pub title: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// Whether the value is a secret, never to be shown or put in the environment.
    pub sensitive: bool,
    /// The one host that a sensitive value is sent to. The plugin then never sees it.
    #[serde(rename = "sendTo", skip_serializing_if = "Option::is_none")]
    pub send_to: Option<Binding>,
    /// Whether the plugin needs a value to work.
    pub required: bool,
    /// The value until the user sets one.
    pub default: Option<Value>,
    /// Whether the value is a list.
    pub multiple: bool,
    /// The least number allowed.
    pub min: Option<f64>,
    /// The greatest number allowed.
    pub max: Option<f64>,
}

impl OptionSpec {
    /// Reads a value as the user typed it. A list is separated by commas, or is a JSON array of strings.
    pub fn parse(&self, typed: &str) -> Result<Value, String> {
        if !self.multiple {
            return self.parse_one(typed);
        }
        let items: Vec<String> = serde_json::from_str(typed).unwrap_or_else(|_| {
            typed.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
        });
        items.iter().map(|item| self.parse_one(item)).collect()
    }

    fn parse_one(&self, typed: &str) -> Result<Value, String> {
        match self.r#type {
            OptionType::String | OptionType::Directory | OptionType::File => Ok(typed.into()),
            OptionType::Boolean => match typed.trim().to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Ok(true.into()),
                "false" | "no" | "off" | "0" => Ok(false.into()),
                _ => Err("must be true or false".into()),
            },
            OptionType::Number => {
                let number: serde_json::Number = typed.trim().parse().map_err(|_| "must be a number")?;
                match (number.as_f64(), self.min, self.max) {
                    (Some(value), Some(min), _) if value < min => Err(format!("must be at least {min}")),
                    (Some(value), _, Some(max)) if value > max => Err(format!("must be at most {max}")),
                    _ => Ok(number.into()),
                }
            }
        }
    }
}

/// Values of options, by key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options(pub BTreeMap<String, Value>);

impl Options {
    /// A value as it appears in a path, command or variable. A list is joined with commas.
    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(as_text)
    }
}

/// See [`Options::text`].
pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

impl FromIterator<(String, Value)> for Options {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

/// The variable that carries the option `key`.
pub fn variable_name(key: &str) -> String {
    let key = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
    format!("CLAUDE_PLUGIN_OPTION_{key}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn typed_values_follow_their_declaration() {
        let parse = |spec, typed| serde_json::from_value::<OptionSpec>(spec).unwrap().parse(typed);
        assert_eq!(parse(json!({}), "007"), Ok(json!("007")));
        assert_eq!(parse(json!({"type": "boolean"}), "Yes"), Ok(json!(true)));
        assert_eq!(parse(json!({"type": "number", "max": 5}), "5"), Ok(json!(5)));
        assert_eq!(parse(json!({"type": "number", "max": 5}), "6"), Err("must be at most 5".into()));
        assert_eq!(parse(json!({"multiple": true}), "a, b"), Ok(json!(["a", "b"])));
        assert_eq!(parse(json!({"multiple": true}), r#"["a,b"]"#), Ok(json!(["a,b"])));
    }
}

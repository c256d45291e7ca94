//! A tool's schema in the form that every provider takes. One that is refused fails the whole request.

use serde_json::{Map, Value};

/// What Anthropic, OpenAI or Gemini refuses at the top of a schema, and MCP allows.
const REFUSED: [&str; 6] = ["$schema", "allOf", "anyOf", "enum", "not", "oneOf"];

/// One plain object, with the properties of all of its alternatives. The tool itself checks the rest.
pub(super) fn portable(schema: Value) -> Value {
    let mut alternatives: Map<String, Value> = Map::new();
    let branches = ["allOf", "anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let branches = branches.map(|branch| referred_to(branch, &schema).unwrap_or(branch));
    for (name, property) in branches.filter_map(|branch| branch["properties"].as_object()).flatten() {
        match alternatives.get_mut(name) {
            Some(known) if known != property => *known = serde_json::json!({"anyOf": [known.take(), property]}),
            _ => drop(alternatives.insert(name.clone(), property.clone())),
        }
    }
    alternatives.extend(schema["properties"].as_object().cloned().unwrap_or_default());

    let mut plain = schema.as_object().cloned().unwrap_or_default();
    plain.retain(|key, _| !REFUSED.contains(&key.as_str()));
    plain.extend([("type".into(), "object".into()), ("properties".into(), alternatives.into())]);
    plain.into()
}

fn referred_to<'a>(branch: &Value, schema: &'a Value) -> Option<&'a Value> {
    schema.pointer(branch["$ref"].as_str()?.strip_prefix('#')?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn alternatives_become_one_object_that_has_properties() {
        let by_slug = json!({"properties": {"by": {"const": "slug"}, "slug": {"type": "string"}}});
        let by_id = json!({"properties": {"by": {"const": "id"}}, "required": ["by"]});
        let plain = portable(json!({"$defs": {"Slug": by_slug}, "oneOf": [by_id, {"$ref": "#/$defs/Slug"}]}));
        let properties = json!({"by": {"anyOf": [{"const": "id"}, {"const": "slug"}]}, "slug": {"type": "string"}});
        assert_eq!(plain, json!({"$defs": {"Slug": by_slug}, "type": "object", "properties": properties}));
        assert_eq!(portable(json!({"type": "object"})), json!({"type": "object", "properties": {}}));
    }
}

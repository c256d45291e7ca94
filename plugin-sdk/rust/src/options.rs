//! The options that the manifest's `userConfig` declares, as Rust types.

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};

use crate::Result;
use crate::api::host::get_option;

/// One option: the user's value, or else the manifest's default.
pub fn option<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    let value = get_option(key).map(|json| serde_json::from_str(&json)).transpose();
    Ok(value.map_err(|error| naming(key, error))?)
}

/// All options, as a struct with a field for each. One that may be unset is an `Option`, or has a
/// `#[serde(default)]`.
pub fn options<T: DeserializeOwned>() -> Result<T> {
    Ok(T::deserialize(Options)?)
}

fn naming(key: &str, error: serde_json::Error) -> serde_json::Error {
    de::Error::custom(format_args!("option `{key}`: {error}"))
}

/// Asks the host for each field of a struct.
struct Options;

impl<'de> de::Deserializer<'de> for Options {
    type Error = serde_json::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        visitor.visit_map(Fields { keys: keys.iter(), current: ("", "") })
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> serde_json::Result<V::Value> {
        Err(de::Error::custom("options are read into a struct with named fields"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct Fields {
    keys: std::slice::Iter<'static, &'static str>,
    /// A key, and its value as JSON.
    current: (&'static str, &'static str),
}

impl<'de> MapAccess<'de> for Fields {
    type Error = serde_json::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> serde_json::Result<Option<K::Value>> {
        let Some((key, json)) = self.keys.find_map(|key| Some((*key, get_option(key)?))) else { return Ok(None) };
        // The text must outlive any `'de`, and the instance ends with this call anyway.
        self.current = (key, json.leak());
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> serde_json::Result<V::Value> {
        let (key, json) = self.current;
        seed.deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| naming(key, error))
    }
}

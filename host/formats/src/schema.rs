//! JSON Schemas of the files that people write, generated from the types that read them.

use schemars::{Schema, schema_for};

/// The schema of a plugin's manifest.
pub fn manifest() -> Schema {
    crate::package::manifest_schema()
}

/// The schema of a user's or a project's settings.
pub fn settings() -> Schema {
    schema_for!(crate::settings::Settings)
}

/// The schema of a file of the administrator's policy.
pub fn policy() -> Schema {
    schema_for!(crate::policy::Document)
}

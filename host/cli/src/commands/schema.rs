//! `plugward schema`

use anyhow::Result;
use plugward_formats::schema;

use crate::output::Output;

/// A kind of file that people write.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum File {
    /// A plugin's plugin.json
    Manifest,
    /// Your config.json
    Settings,
    /// An administrator's policy.yaml
    Policy,
}

pub fn run(file: File) -> Result<()> {
    let schema = match file {
        File::Manifest => schema::manifest(),
        File::Settings => schema::settings(),
        File::Policy => schema::policy(),
    };
    Output { json: true }.show(&schema, |_| {})
}

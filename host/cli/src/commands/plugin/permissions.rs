//! The flags that name permissions.

use std::path::Path;

use anyhow::{Context, Result};
use plugward_formats::permission::{Kind, PathPattern, Permission};

#[derive(clap::Args)]
#[group(required = true)]
pub struct Permissions {
    /// Read a file, or all below a folder. '${workspace}' stands for each session's own
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// Read and write a file, or all below a folder
    #[arg(long, value_name = "PATH")]
    write: Vec<String>,
    /// Read an environment variable
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Connect to api.example.com, *.example.com, localhost:PORT or any-public
    #[arg(long, value_name = "HOST")]
    net: Vec<String>,
    /// Use a power: rewrite, allow, subagents or sessions
    #[arg(long)]
    power: Vec<String>,
    /// Let its component hook an event
    #[arg(long)]
    event: Vec<String>,
    /// Run one part with no sandbox at all
    #[arg(long, value_name = "PART")]
    unconfined: Vec<String>,
}

impl Permissions {
    pub fn parse(self) -> Result<Vec<Permission>> {
        let by_kind = [
            (Kind::Read, self.read),
            (Kind::Write, self.write),
            (Kind::Env, self.env),
            (Kind::Net, self.net),
            (Kind::Power, self.power),
            (Kind::Event, self.event),
            (Kind::Unconfined, self.unconfined),
        ];
        let parse = |kind, target: String| {
            let target = if matches!(kind, Kind::Read | Kind::Write) { anchored(target)? } else { target };
            Ok(Permission::new(kind, target)?)
        };
        by_kind
            .into_iter()
            .flat_map(|(kind, targets)| targets.into_iter().map(move |target| parse(kind, target)))
            .collect()
    }
}

/// A path as typed in a shell becomes its real path, since a grant never follows a link.
fn anchored(typed: String) -> Result<String> {
    if typed.starts_with('$') || !typed.starts_with('/') && typed.parse::<PathPattern>().is_ok() {
        return Ok(typed);
    }
    let path = plugward_runtime::real_path(&std::path::absolute(Path::new(&typed))?);
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not a UTF-8 path", path.display()))
}

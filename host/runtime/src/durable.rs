//! Writes a file that must survive a crash.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// The mode of a file that is as open as the user's umask lets it be.
pub(crate) const SHARED: u32 = 0o666;

/// The mode of a file that only its owner can read.
pub(crate) const PRIVATE: u32 = 0o600;

/// Writes it wholly or not at all, and never through a link.
pub(crate) fn replace_file(path: &Path, text: &str, mode: u32) -> Result<()> {
    let replace = || {
        let mut builder = tempfile::Builder::new();
        let mut file = builder.permissions(Permissions::from_mode(mode)).tempfile_in(path.with_file_name("."))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist(path)?)
    };
    replace().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

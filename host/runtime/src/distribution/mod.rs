//! Getting plugins from folders, git, marketplaces and registries, and publishing them.
//!
//! Install, update and sync differ only in what they ask for. Each plugin is then fetched into a
//! staged package, examined, and admitted with the rest of its batch in one transaction.

mod archive;
mod batch;
mod fetch;
mod git;
mod lock;
mod marketplace;
mod oci;
mod program;
mod report;
mod signature;
mod update;

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

pub use batch::{Choices, Observer, Progress};
pub use lock::Locking;
pub use marketplace::{Marketplace, Offer};
pub use oci::Pushed;
pub use report::{Failed, Installed, Outcome, Report};
pub(crate) use signature::signer_of;
pub use signature::{ExpectedSigner, Signed, Signer};

use crate::Runtime;

impl Runtime {
    /// Does work that blocks, without holding up the caller's executor.
    async fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let runtime = self.clone();
        tokio::task::spawn_blocking(move || work(&runtime)).await?
    }
}

/// Writes one of the user's files wholly or not at all, and never through a link.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    let replace = || {
        let mut builder = tempfile::Builder::new();
        let mut file = builder.permissions(Permissions::from_mode(0o666)).tempfile_in(path.with_file_name("."))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist(path)?)
    };
    replace().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

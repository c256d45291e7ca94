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

use anyhow::Result;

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

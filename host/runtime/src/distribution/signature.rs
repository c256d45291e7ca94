//! Signatures by SSH keys, which authors already have.
//!
//! `ssh-keygen` makes and checks them, offline. So every kind of key works, whether it lies behind a
//! passphrase, in an agent or in a hardware token.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use plugward_formats::package::{self, Package, SIGNATURE_FILE};
use serde::{Deserialize, Serialize};

use super::{git, program};
use crate::durable;
use crate::store::{Listing, Staged};
use crate::{Digest, Runtime};

/// Keeps a signature made for another purpose, such as a commit's, from passing for a plugin's.
const NAMESPACE: &str = "plugward-plugin";

/// The fingerprint of a key, as `ssh-keygen -l` prints it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signer(String);

impl FromStr for Signer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_base64 = |digits: &str| digits.chars().all(|c| c.is_ascii_alphanumeric() || c == '+' || c == '/');
        match text.strip_prefix("SHA256:") {
            Some(digits) if digits.len() == 43 && is_base64(digits) => Ok(Self(text.to_owned())),
            _ => Err(format!("`{text}` is not a key's fingerprint; write it as `ssh-keygen -l` does: SHA256:…")),
        }
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Who the user says must have signed: a fingerprint, or `none`. It replaces the signer that was pinned.
#[derive(Debug, Clone)]
pub struct ExpectedSigner(pub Option<Signer>);

impl FromStr for ExpectedSigner {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (text != "none").then(|| text.parse()).transpose().map(Self)
    }
}

/// What [`Runtime::sign`] did.
#[derive(Debug, Serialize)]
pub struct Signed {
    /// The plugin's name.
    pub name: String,
    /// Who signed.
    pub signer: Signer,
    /// The signature's file.
    pub file: PathBuf,
    /// Signed files that git does not track. An install from git would lack them, and be refused.
    pub untracked: Vec<String>,
}

impl Runtime {
    /// Signs every file of the plugin in `folder`. `key` is a private key, or the public half of one in an agent.
    pub fn sign(&self, folder: &Path, key: &Path) -> Result<Signed> {
        let name = Package::read(folder)?.name;
        ensure!(
            package::manifest_name(folder)?.is_some(),
            "{name} has no manifest, so its name cannot be signed; add one"
        );
        let (listing, file) = (Listing::of(folder)?, folder.join(SIGNATURE_FILE));
        let real_key = key.canonicalize().with_context(|| format!("cannot open {}", key.display()))?;
        let is_packaged = |root: PathBuf| listing.0.iter().any(|listed| root.join(&listed.path) == real_key);
        ensure!(
            !is_packaged(folder.canonicalize()?),
            "{} would be published with the plugin; move it out",
            key.display()
        );

        let digest = listing.signed_digest();
        let signature = program::run(ssh_keygen("sign").arg("-f").arg(real_key), digest.to_string().as_bytes())?;
        durable::replace_file(&file, &signature, durable::SHARED)?;
        let mut untracked = git::untracked(folder);
        untracked.retain(|path| path != SIGNATURE_FILE && listing.0.iter().any(|it| it.path == Path::new(path)));
        Ok(Signed { name, signer: check(&file, digest)?, file, untracked })
    }
}

/// Who signed a package, if anyone did. A signature that does not fit its files is an error.
pub(crate) fn signer_of(staged: &Staged) -> Result<Option<Signer>> {
    let has = |name: &str| staged.listing.0.iter().any(|file| file.path == Path::new(name));
    if !has(SIGNATURE_FILE) {
        return Ok(None);
    }
    let cause = match has(package::ENTRY_FILE) {
        true => "the marketplace's entry changes the plugin, so install it from its own source",
        false => "if you changed the plugin yourself, sign it again or delete that file",
    };
    let signer = check(&staged.path().join(SIGNATURE_FILE), staged.listing.signed_digest());
    let shown = staged.shown.join(SIGNATURE_FILE);
    signer.map(Some).map_err(|error| anyhow!("the signature {} does not hold ({error}); {cause}", shown.display()))
}

fn check(signature: &Path, digest: Digest) -> Result<Signer> {
    let verdict = program::run(ssh_keygen("check-novalidate").arg("-s").arg(signature), digest.to_string().as_bytes())?;
    verdict.split_whitespace().last().unwrap_or_default().parse().map_err(anyhow::Error::msg)
}

fn ssh_keygen(operation: &str) -> Command {
    let mut command = Command::new("ssh-keygen");
    command.args(["-Y", operation, "-n", NAMESPACE]);
    command
}

//! A package as a gzipped tar archive, which is how a registry holds it.

use std::fs::File;
use std::io::{self, Read};

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, EntryType, Header};

use crate::store::{FileKind, MAX_BYTES, MAX_ENTRIES, MAX_PATH_BYTES, Staged, Staging};

/// Room for the largest package with its headers. No more is downloaded, and no more is inflated.
pub(super) const MAX_ARCHIVE_BYTES: u64 = MAX_BYTES + MAX_ENTRIES * 4 * MAX_PATH_BYTES as u64;

/// It holds no time and no owner, so one package always gives the same bytes.
pub(super) fn pack(staged: &Staged) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for file in &staged.listing.0 {
        let mut header = Header::new_gnu();
        header.set_mode(if file.kind == FileKind::Plain { 0o644 } else { 0o755 });
        header.set_size(0);
        if let FileKind::Link { target } = &file.kind {
            header.set_entry_type(EntryType::Symlink);
            archive.append_link(&mut header, &file.path, target)?;
        } else {
            let content = File::open(staged.path().join(&file.path))?;
            header.set_size(content.metadata()?.len());
            archive.append_data(&mut header, &file.path, content)?;
        }
    }
    archive.into_inner()?.finish()
}

pub(super) fn unpack(compressed: impl Read, staging: &mut Staging) -> Result<()> {
    let mut archive = Archive::new(GzDecoder::new(compressed).take(MAX_ARCHIVE_BYTES));
    for entry in archive.entries()? {
        let entry = entry.context("the archive is damaged or too large")?;
        let path = entry.path()?.into_owned();
        match entry.header().entry_type() {
            EntryType::Regular => {
                staging.add_file(&path, FileKind::of_mode(entry.header().mode()?), entry.size(), entry)?
            }
            EntryType::Symlink => staging.add_link(&path, entry.link_name()?.unwrap_or_default().into_owned())?,
            EntryType::Directory | EntryType::XGlobalHeader => staging.pass_over(&path)?,
            _ => bail!("the archive's `{}` is not a file, folder or symbolic link", path.display()),
        }
    }
    Ok(())
}

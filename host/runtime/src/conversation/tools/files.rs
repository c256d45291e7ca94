//! Reading and changing files, through the same path check as every plugin.

use std::io::{Read as _, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::OpenOptions;
use plugward_sandbox::Confinement;
use plugward_sandbox::files::{self, LastLink, Target};
use plugward_sandbox::grant::Access;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::excerpt;

const MAX_FILE_BYTES: u64 = 64 << 20;
const USUAL_LINES: usize = 2000;
const MAX_LINE: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    file_path: PathBuf,
    /// The first line to read, counted from 1.
    offset: Option<usize>,
    /// How many lines to read: 2,000 unless given.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Write {
    file_path: PathBuf,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    file_path: PathBuf,
    /// The text to replace, which must be in the file exactly once.
    old_string: String,
    new_string: String,
    /// Replace it wherever it is, instead.
    #[serde(default)]
    replace_all: bool,
}

impl Read {
    pub fn run(self, confinement: &Confinement) -> Result<String> {
        let bytes = read(&locate(confinement, &self.file_path, Access::Read)?)?;
        let text = plugward_formats::text::decode(&bytes).context("it is not UTF-8 text")?;
        let mut lines = (1..).zip(text.lines()).skip(self.offset.unwrap_or(1).saturating_sub(1));
        let shown = lines.by_ref().take(self.limit.unwrap_or(USUAL_LINES));
        let mut output: String =
            shown.map(|(number, line): (usize, _)| format!("{number}\t{}\n", excerpt(line, MAX_LINE))).collect();
        match lines.next() {
            Some((next, _)) => output += &format!("[more follows, from line {next}]"),
            None if output.is_empty() => output += "[there are no lines here]",
            None => {}
        }
        Ok(output)
    }
}

impl Write {
    pub fn run(self, confinement: &Confinement) -> Result<String> {
        let missing: Vec<_> = self.file_path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            let target = locate(confinement, folder, Access::Write)?;
            target.folder.create_dir(&target.name).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        replace(&locate(confinement, &self.file_path, Access::Write)?, &self.content)
    }
}

impl Edit {
    pub fn run(self, confinement: &Confinement) -> Result<String> {
        let target = locate(confinement, &self.file_path, Access::Write)?;
        let text = String::from_utf8(read(&target)?).context("it is not UTF-8 text")?;
        ensure!(!self.old_string.is_empty(), "`old_string` is empty; use `write` for a new file");
        // The model was shown the lines without their endings.
        let has_crlf = text.contains("\r\n") && !text.replace("\r\n", "").contains('\n');
        let as_in_file =
            |piece: String| if has_crlf { piece.replace("\r\n", "\n").replace('\n', "\r\n") } else { piece };
        let (old, new) = (as_in_file(self.old_string), as_in_file(self.new_string));
        match text.matches(&old).count() {
            0 => bail!("`old_string` is not in the file"),
            count @ 2.. if !self.replace_all => {
                bail!("`old_string` is in the file {count} times; give more of it, or set `replace_all`")
            }
            _ => replace(&target, &text.replace(&old, &new)),
        }
    }
}

pub(super) fn locate(confinement: &Confinement, path: &Path, access: Access) -> Result<Target> {
    let target =
        files::resolve(confinement, path, access, LastLink::Follow).with_context(|| path.display().to_string())?;
    // It would land in the shell's private home or temp, where the user would never find it.
    ensure!(access != Access::Write || !target.is_private, "{} is outside the project", path.display());
    Ok(target)
}

pub(super) fn read(target: &Target) -> Result<Vec<u8>> {
    let read = || {
        let file = target
            .folder
            .open_with(&target.name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
        let metadata = file.metadata()?;
        ensure!(metadata.is_file(), "it is not a file");
        ensure!(metadata.len() <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", target.path.display()))
}

/// By way of a rename, so that a crash or a full disk leaves the old file whole.
fn replace(target: &Target, content: &str) -> Result<String> {
    let (folder, temporary) = (&target.folder, format!(".plugward-{}", uuid::Uuid::new_v4()));
    let write = || {
        let existing = folder.symlink_metadata(&target.name).ok();
        ensure!(
            existing.as_ref().is_none_or(|it| it.is_file() && !it.permissions().readonly()),
            "it is read-only, or not a file"
        );
        let mut file = folder.open_with(&temporary, OpenOptions::new().write(true).create_new(true))?;
        existing.map(|existing| file.set_permissions(existing.permissions())).transpose()?;
        file.write_all(content.as_bytes())?;
        Ok(folder.rename(&temporary, folder, &target.name)?)
    };
    write()
        .inspect_err(|_| _ = folder.remove_file(&temporary))
        .with_context(|| format!("cannot write {}", target.path.display()))?;
    Ok(format!("Wrote {}.", target.path.display()))
}

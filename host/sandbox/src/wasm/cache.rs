//! Compiled components on disk.
//!
//! An entry is wasmtime's artifact followed by its CRC-32. Loading one runs it as native code, so
//! the folder must be one that no plugin can reach; the checksum guards against damage, not malice.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use wasmtime::component::Component;

const CHECKSUM_BYTES: u64 = 4;

/// How compiled code keeps within its memory. The two kinds cannot stand in for each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    /// By gigabytes of unmapped address space around it.
    Guarded,
    /// By a comparison at each access, where address space is limited.
    Checked,
}

impl Bounds {
    pub const ALL: [Self; 2] = [Self::Guarded, Self::Checked];

    pub fn name(self) -> &'static str {
        match self {
            Self::Guarded => "guarded",
            Self::Checked => "checked",
        }
    }
}

/// The place of one compiled component.
pub struct Entry(PathBuf);

impl Entry {
    pub fn new(cache: &Path, key: &str, bounds: Bounds) -> Self {
        Self(cache.join(match bounds {
            Bounds::Guarded => format!("{key}.cwasm"),
            Bounds::Checked => format!("{key}.checked.cwasm"),
        }))
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Maps the entry into memory, unless it is missing, damaged or from another build.
    pub fn read(&self, engine: &wasmtime::Engine) -> Option<Component> {
        if !self.is_intact().ok()? {
            return None;
        }
        #[expect(unsafe_code, reason = "wasmtime cannot verify native code")]
        // SAFETY: The file is what `write` wrote, by its checksum and since only plugward writes
        // here, and entries are replaced whole, never changed. wasmtime checks version and settings.
        unsafe { Component::deserialize_file(engine, &self.0) }.ok()
    }

    fn is_intact(&self) -> io::Result<bool> {
        let file = File::open(&self.0)?;
        let length = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES);
        let mut artifact = BufReader::with_capacity(64 << 10, file).take(length);
        let mut checksum = crc32fast::Hasher::new();
        while let chunk @ [_, ..] = artifact.fill_buf()? {
            checksum.update(chunk);
            let read = chunk.len();
            artifact.consume(read);
        }
        let mut stored = [0; CHECKSUM_BYTES as usize];
        artifact.into_inner().read_exact(&mut stored)?;
        Ok(stored == checksum.finalize().to_le_bytes())
    }

    /// Replaces the entry in one step. It needs no `fsync`: a torn one fails its checksum.
    pub fn write(&self, artifact: &[u8]) -> io::Result<()> {
        let folder = self.0.parent().unwrap_or(&self.0);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(artifact)?;
        file.write_all(&crc32fast::hash(artifact).to_le_bytes())?;
        file.persist(&self.0)?;
        Ok(())
    }

    /// Removes the entry if it can. One that is left only takes up room.
    pub fn remove(&self) {
        _ = fs::remove_file(&self.0);
    }
}

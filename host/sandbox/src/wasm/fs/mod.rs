//! `wasi:filesystem` over [`crate::files`].
//!
//! wasmtime's own implementation grants whole folders: it can neither hide `.env` in one nor report
//! a refusal. Here the guest gets the one folder `/`, so that files have their real paths. A
//! folder's descriptor is only its path, and each operation resolves and checks that anew.
//!
//! Operations run on the call's own thread. Only regular files are opened, and none waits for long.

mod descriptor;
mod file;
mod metadata;
mod whole;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cap_std::fs::ReadDir;
use plugward_formats::permission::Kind;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{self, DirectoryEntry, DirectoryEntryStream, ErrorCode};
use wasmtime_wasi::p2::{FsError, FsResult};

use self::file::OpenFile;
use super::host::{Host, Ticket};
use crate::files::{self, LastLink, PathError, Quota, Target};
use crate::grant::Access;

/// The most bytes in a path, as on Linux.
const MAX_PATH_BYTES: usize = 4096;

/// The guest's handle to a [`Node`]. The bindings name wasmtime's type, but only the index matters.
pub type Handle = Resource<types::Descriptor>;

/// What a descriptor stands for.
enum Node {
    Folder(PathBuf),
    File(Arc<OpenFile>),
}

struct Listing {
    entries: ReadDir,
    _ticket: Ticket,
}

/// The same handle under another type. The table checks the type of what it finds there.
pub fn retyped<T: 'static, U: 'static>(handle: &Resource<T>) -> Resource<U> {
    Resource::new_own(handle.rep())
}

fn push<T: Send + 'static, U: 'static>(table: &mut ResourceTable, entry: T) -> FsResult<Resource<U>> {
    Ok(retyped(&table.push(entry)?))
}

impl From<PathError> for FsError {
    fn from(error: PathError) -> Self {
        match error {
            PathError::Refused(_) => ErrorCode::Access.into(),
            PathError::Io(error) => code(error).into(),
        }
    }
}

/// wasmtime's conversion, with the codes that it lacks and that programs act on.
fn code(error: impl Into<std::io::Error>) -> ErrorCode {
    let error = error.into();
    match error.kind() {
        std::io::ErrorKind::CrossesDevices => ErrorCode::CrossDevice,
        std::io::ErrorKind::ReadOnlyFilesystem => ErrorCode::ReadOnly,
        _ => error.into(),
    }
}

impl Host {
    /// A new descriptor of `/`.
    pub fn root(&mut self) -> wasmtime::Result<Handle> {
        Ok(retyped(&self.table.push(Node::Folder("/".into()))?))
    }

    fn node(&self, handle: &Handle) -> FsResult<&Node> {
        Ok(self.table.get(&retyped(handle))?)
    }

    pub fn file(&self, handle: &Handle) -> FsResult<&Arc<OpenFile>> {
        match self.node(handle)? {
            Node::File(file) => Ok(file),
            Node::Folder(_) => Err(ErrorCode::IsDirectory.into()),
        }
    }

    /// The absolute path that `path` names, starting from `folder`. It has not been checked.
    fn path(&self, folder: &Handle, path: &str) -> FsResult<PathBuf> {
        match self.node(folder)? {
            Node::File(_) => Err(ErrorCode::NotDirectory.into()),
            Node::Folder(_) if path.is_empty() => Err(ErrorCode::NoEntry.into()),
            Node::Folder(base) if base.as_os_str().len() + path.len() >= MAX_PATH_BYTES => {
                Err(ErrorCode::NameTooLong.into())
            }
            Node::Folder(base) => Ok(base.join(path)),
        }
    }

    fn target(&self, folder: &Handle, path: &str, access: Access, last: LastLink) -> FsResult<Target> {
        let target = files::resolve(&self.call.confinement, &self.path(folder, path)?, access, last)?;
        if access.kind() == Kind::Write {
            self.note_change();
        }
        Ok(target)
    }

    fn note_change(&self) {
        if let Some(repeatable) = &self.repeatable {
            repeatable.store(false, Ordering::Relaxed);
        }
    }

    fn quota(&mut self) -> &Arc<Quota> {
        self.quota.get_or_insert_with(|| Arc::new(Quota::new(&self.call.confinement)))
    }

    /// Accounts for a new file, folder or link, and stops the call if there is no room for it.
    fn spend_entry(&mut self, is_private: bool) -> FsResult<()> {
        self.quota().spend(Quota::ENTRY, is_private).map_err(FsError::trap)
    }
}

impl preopens::Host for Host {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        Ok(vec![(self.root()?, "/".into())])
    }
}

impl types::Host for Host {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied())
    }
}

impl types::HostDirectoryEntryStream for Host {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.table.get_mut(&retyped(&stream))?;
        let Some(entry) = listing.entries.next().transpose()? else { return Ok(None) };
        let name = entry.file_name().into_string().map_err(|_| ErrorCode::IllegalByteSequence)?;
        Ok(Some(DirectoryEntry { type_: metadata::kind(entry.file_type()?), name }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete::<Listing>(retyped(&stream))?;
        Ok(())
    }
}

//! The PluginApi's `files`. Each function is a few WASI operations, so both obey the same rules.

use std::path::Path;

use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, HostDirectoryEntryStream, OpenFlags, PathFlags,
};

use super::{Handle, MAX_PATH_BYTES, Node, retyped};
use crate::files::{self, LastLink, PathError};
use crate::grant::Access;
use crate::wasm::api::Error;
use crate::wasm::api::bindings::plugward::plugin::files::{Child, Host as Files};
use crate::wasm::host::Host;

/// The most bytes in a file that is read whole, and the most entries in a folder.
const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_CHILDREN: usize = 100_000;

/// A trap ends the call; an [`Error`] is the guest's to handle.
type Answer<T> = wasmtime::Result<Result<T, Error>>;

impl Host {
    /// Runs `operation` with a descriptor of `/`, and puts its failure in the PluginApi's terms.
    async fn at_root<T>(
        &mut self,
        path: &str,
        (access, last): (Access, LastLink),
        operation: impl AsyncFnOnce(&mut Self, Handle) -> FsResult<T>,
    ) -> Answer<T> {
        if !path.starts_with('/') || path.len() >= MAX_PATH_BYTES {
            return Ok(Err(Error::Invalid(format!("`{path:.200}` is not an absolute path"))));
        }
        // WASI has a code for a refusal, but no words.
        if let Err(PathError::Refused(refusal)) = files::resolve(&self.call.confinement, Path::new(path), access, last)
        {
            return Ok(Err(refusal.into()));
        }
        let root = self.root()?;
        let done = operation(self, retyped(&root)).await;
        HostDescriptor::drop(self, root)?;
        Ok(match done {
            Ok(value) => Ok(value),
            Err(error) => Err(match error.downcast()? {
                ErrorCode::NoEntry => Error::NotFound(format!("{path} does not exist")),
                ErrorCode::FileTooLarge => Error::Invalid(format!("{path} is too large to be read at once")),
                code => Error::Failed(format!("{path}: {}", code.name())),
            }),
        })
    }

    /// Runs `operation` on what `path` names, and closes that again.
    async fn opened<T>(
        &mut self,
        path: &str,
        how: OpenFlags,
        operation: impl AsyncFnOnce(&mut Self, Handle) -> FsResult<T>,
    ) -> Answer<T> {
        let (access, flags) = match how.contains(OpenFlags::CREATE) {
            true => (Access::Write, DescriptorFlags::WRITE),
            false => (Access::Read, DescriptorFlags::READ),
        };
        self.at_root(path, (access, LastLink::Follow), async |host, root| {
            let handle = host.open_at(root, PathFlags::SYMLINK_FOLLOW, path.into(), how, flags).await?;
            let done = operation(host, retyped(&handle)).await;
            host.table.delete::<Node>(retyped(&handle))?;
            done
        })
        .await
    }
}

impl Files for Host {
    async fn read(&mut self, path: String) -> Answer<Vec<u8>> {
        self.opened(&path, OpenFlags::empty(), async |host, handle| {
            let file = host.file(&handle)?;
            let size = usize::try_from(file.file.metadata()?.len()).ok().filter(|size| *size <= MAX_FILE_BYTES);
            file.read_whole(size.ok_or(ErrorCode::FileTooLarge)?, 0)
        })
        .await
    }

    async fn write(&mut self, path: String, contents: Vec<u8>, append: bool) -> Answer<()> {
        let how = if append { OpenFlags::CREATE } else { OpenFlags::CREATE | OpenFlags::TRUNCATE };
        self.opened(&path, how, async |host, handle| host.file(&handle)?.write(&contents, None)).await
    }

    async fn list_folder(&mut self, path: String) -> Answer<Vec<Child>> {
        self.opened(&path, OpenFlags::DIRECTORY, async |host, handle| {
            let (listing, mut children) = (host.read_directory(handle).await?, Vec::new());
            while let Some(entry) = host.read_directory_entry(retyped(&listing)).await?
                && children.len() <= MAX_CHILDREN
            {
                children.push(Child { name: entry.name, is_folder: entry.type_ == DescriptorType::Directory });
            }
            host.table.delete::<super::Listing>(retyped(&listing))?;
            children.sort_by(|a, b| a.name.cmp(&b.name));
            if children.len() > MAX_CHILDREN { Err(ErrorCode::FileTooLarge.into()) } else { Ok(children) }
        })
        .await
    }

    async fn create_folder(&mut self, path: String) -> Answer<()> {
        self.at_root(&path, (Access::Write, LastLink::Keep), async |host, root| {
            match host.stat_at(retyped(&root), PathFlags::SYMLINK_FOLLOW, path.clone()).await {
                Ok(found) if found.type_ == DescriptorType::Directory => Ok(()),
                _ => host.create_directory_at(root, path.clone()).await,
            }
        })
        .await
    }

    async fn remove(&mut self, path: String) -> Answer<()> {
        self.at_root(&path, (Access::Write, LastLink::Keep), async |host, root| {
            match host.stat_at(retyped(&root), PathFlags::empty(), path.clone()).await?.type_ {
                DescriptorType::Directory => host.remove_directory_at(root, path.clone()).await,
                _ => host.unlink_file_at(root, path.clone()).await,
            }
        })
        .await
    }
}

//! The native side of Node's `fs`, `Buffer` and `crypto`. Files go through WASI's operations, and so its checks.

use std::path::Path;

use aws_lc_rs::digest;
use wasmtime::Result;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, HostDescriptor, HostDirectoryEntryStream, OpenFlags,
    PathFlags,
};
use wasmtime_wasi::p2::bindings::random::random;
use wasmtime_wasi::random::WasiRandomView;

use super::system::bindings::plugward::script::native::{self, Kind, Status, WriteMode};
use crate::files::{self, LastLink};
use crate::grant::Access;
use crate::wasm::fs::{Handle, retyped};
use crate::wasm::host::Host;

/// The most bytes that are read at once, and the most names in a folder. A real process takes on more.
const MAX_READ_BYTES: usize = 64 << 20;
const MAX_NAMES: usize = 100_000;

/// A trap, or else a value or the name of an error.
type Answer<T> = Result<std::result::Result<T, String>>;

impl Host {
    async fn with_root<T>(&mut self, operation: impl AsyncFnOnce(&mut Self, Handle) -> FsResult<T>) -> Answer<T> {
        let root = self.root()?;
        let done = operation(self, retyped(&root)).await;
        HostDescriptor::drop(self, root)?;
        done.map_or_else(|error| Ok(Err(error.downcast()?.name().into())), |value| Ok(Ok(value)))
    }

    async fn with_open<T>(
        &mut self,
        path: String,
        how: OpenFlags,
        operation: impl AsyncFnOnce(&mut Self, Handle) -> FsResult<T>,
    ) -> Answer<T> {
        let flags = if how.contains(OpenFlags::CREATE) { DescriptorFlags::WRITE } else { DescriptorFlags::READ };
        self.with_root(async |host, root| {
            let handle = host.open_at(root, PathFlags::SYMLINK_FOLLOW, path, how, flags).await?;
            let done = operation(host, retyped(&handle)).await;
            HostDescriptor::drop(host, handle).map_err(wasmtime_wasi::p2::FsError::trap)?;
            done
        })
        .await
    }
}

impl native::Host for Host {
    async fn read(&mut self, path: String, offset: f64, length: f64) -> Answer<Vec<u8>> {
        self.with_open(path, OpenFlags::empty(), async |host, handle| {
            let file = host.file(&handle)?;
            let length = file.file.metadata()?.len().saturating_sub(offset as u64).min(length as u64);
            let length = usize::try_from(length).ok().filter(|length| *length <= MAX_READ_BYTES);
            file.read_whole(length.ok_or(ErrorCode::FileTooLarge)?, offset as u64)
        })
        .await
    }

    async fn read_text(&mut self, path: String) -> Answer<String> {
        Ok(native::Host::read(self, path, 0.0, f64::INFINITY).await?.map(lossy))
    }

    async fn write(&mut self, path: String, contents: Vec<u8>, mode: WriteMode) -> Answer<()> {
        let how = match mode {
            WriteMode::Replace => OpenFlags::CREATE | OpenFlags::TRUNCATE,
            WriteMode::Append => OpenFlags::CREATE,
            WriteMode::Create => OpenFlags::CREATE | OpenFlags::EXCLUSIVE,
        };
        self.with_open(path, how, async |host, handle| host.file(&handle)?.write(&contents, None)).await
    }

    async fn stat(&mut self, path: String, follow: bool) -> Answer<Status> {
        let links = if follow { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() };
        self.with_root(async |host, root| host.stat_at(root, links, path).await.map(status)).await
    }

    async fn list_folder(&mut self, path: String) -> Answer<Vec<String>> {
        self.with_open(path, OpenFlags::DIRECTORY, async |host, handle| {
            let (listing, mut names) = (host.read_directory(handle).await?, Vec::new());
            while let Some(entry) = host.read_directory_entry(retyped(&listing)).await?
                && names.len() <= MAX_NAMES
            {
                names.push(entry.name);
            }
            HostDirectoryEntryStream::drop(host, listing).map_err(wasmtime_wasi::p2::FsError::trap)?;
            names.sort();
            if names.len() > MAX_NAMES { Err(ErrorCode::FileTooLarge.into()) } else { Ok(names) }
        })
        .await
    }

    async fn create_folder(&mut self, path: String) -> Answer<()> {
        self.with_root(async |host, root| host.create_directory_at(root, path).await).await
    }

    async fn unlink(&mut self, path: String) -> Answer<()> {
        self.with_root(async |host, root| host.unlink_file_at(root, path).await).await
    }

    async fn rename(&mut self, path: String, to: String) -> Answer<()> {
        self.with_root(async |host, root| host.rename_at(retyped(&root), path, root, to).await).await
    }

    async fn real_path(&mut self, path: String) -> Answer<String> {
        self.with_root(async |host, _| {
            let target = files::resolve(&host.call.confinement, Path::new(&path), Access::Inspect, LastLink::Follow)?;
            target.folder.symlink_metadata(&target.name)?;
            Ok(target.path.to_string_lossy().into_owned())
        })
        .await
    }

    async fn encode(&mut self, text: String) -> Result<Vec<u8>> {
        Ok(text.into())
    }

    async fn decode(&mut self, bytes: Vec<u8>) -> Result<String> {
        Ok(lossy(bytes))
    }

    async fn digest(&mut self, algorithm: String, bytes: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let algorithm = match algorithm.as_str() {
            "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
            "sha256" => &digest::SHA256,
            "sha512" => &digest::SHA512,
            _ => return Ok(None),
        };
        Ok(Some(digest::digest(algorithm, &bytes).as_ref().into()))
    }

    async fn random(&mut self, length: u32) -> Result<Vec<u8>> {
        random::Host::get_random_bytes(WasiRandomView::random(self), length.into())
    }
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn status(stat: DescriptorStat) -> Status {
    let kind = match stat.type_ {
        DescriptorType::RegularFile => Kind::File,
        DescriptorType::Directory => Kind::Folder,
        DescriptorType::SymbolicLink => Kind::Link,
        _ => Kind::Other,
    };
    let modified = stat.data_modification_timestamp;
    let modified_ms = modified.map_or(0.0, |time| time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6);
    Status { kind, size: stat.size as f64, modified_ms }
}

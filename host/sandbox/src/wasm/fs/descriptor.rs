//! The operations of WASI's `descriptor`, each with the access that it needs.

use std::fs::File;
use std::io;
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::Metadata;
use rustix::fs::{AtFlags, Mode, OFlags, futimens, mkdirat, openat, readlinkat, symlinkat, unlinkat, utimensat};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream, ErrorCode, HostDescriptor,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::file::{OpenFile, Reader, Writer};
use super::{Handle, Listing, Node, code, metadata, push, retyped};
use crate::Confinement;
use crate::files::{self, LastLink, PathError, Quota, Target};
use crate::grant::Access;
use crate::wasm::host::Host;

fn last_link(flags: PathFlags) -> LastLink {
    if flags.contains(PathFlags::SYMLINK_FOLLOW) { LastLink::Follow } else { LastLink::Keep }
}

fn look_at(target: &Target) -> io::Result<Metadata> {
    target.folder.symlink_metadata(&target.name)
}

impl Host {
    /// A file that was opened for writing. Trying to change another is refused as by its path.
    fn writable(&self, handle: &Handle) -> FsResult<&Arc<OpenFile>> {
        let file = self.file(handle)?;
        if file.is_writable() {
            return Ok(file);
        }
        files::resolve(&self.call.confinement, &file.path, Access::Write, LastLink::Keep)?;
        Err(ErrorCode::BadDescriptor.into())
    }

    fn metadata(&self, handle: &Handle) -> FsResult<Metadata> {
        Ok(match self.node(handle)? {
            Node::File(open) => Metadata::from_file(&open.file)?,
            Node::Folder(_) => look_at(&self.target(handle, ".", Access::Inspect, LastLink::Follow)?)?,
        })
    }

    fn writer(&mut self, handle: &Handle, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let writer: DynOutputStream = Box::new(Writer { file: self.writable(handle)?.clone(), offset });
        Ok(self.table.push(writer)?)
    }

    fn open_file(&mut self, target: Target, how: OpenFlags, flags: DescriptorFlags) -> FsResult<OpenFile> {
        let ticket = self.descriptors.ticket().map_err(FsError::trap)?;
        let mode = match (flags.contains(DescriptorFlags::READ), flags.contains(DescriptorFlags::WRITE)) {
            (true, true) => OFlags::RDWR,
            (false, true) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
        // A FIFO that took the file's place since it was looked at must not block the thread.
        let mut options = mode | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        options.set(OFlags::CREATE, how.contains(OpenFlags::CREATE));
        options.set(OFlags::EXCL, how.contains(OpenFlags::EXCLUSIVE));
        options.set(OFlags::TRUNC, how.contains(OpenFlags::TRUNCATE));
        let file = File::from(openat(&target.folder, &target.name, options, Mode::from(0o666)).map_err(code)?);
        if !file.metadata()?.is_file() {
            return Err(ErrorCode::Unsupported.into());
        }
        let Target { path, is_private, .. } = target;
        Ok(OpenFile { file, path, flags, is_private, quota: self.quota().clone(), _ticket: ticket })
    }

    async fn flush_to_disk(&mut self, handle: &Handle, flush: fn(&File) -> io::Result<()>) -> FsResult<()> {
        let Node::File(open) = self.node(handle)? else { return Ok(()) };
        let open = open.clone();
        Ok(tokio::task::spawn_blocking(move || flush(&open.file)).await.map_err(io::Error::from)??)
    }
}

impl HostDescriptor for Host {
    async fn open_at(
        &mut self,
        folder: Handle,
        links: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let changes = flags.contains(DescriptorFlags::WRITE) || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        let wants_folder = how.contains(OpenFlags::DIRECTORY) || path.ends_with('/');
        let is_exclusive = how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
        let access = match (changes, wants_folder) {
            (true, _) => Access::Write,
            // A folder's descriptor gives no right: listing it is checked when it happens.
            (false, true) => Access::Inspect,
            (false, false) => Access::Read,
        };
        let target =
            self.target(&folder, &path, access, if is_exclusive { LastLink::Keep } else { last_link(links) })?;
        // Merely opening a device or a FIFO has effects, so look first.
        let node = match look_at(&target) {
            Ok(_) if is_exclusive => return Err(ErrorCode::Exist.into()),
            Ok(found) if found.is_dir() && changes => return Err(ErrorCode::IsDirectory.into()),
            Ok(found) if found.is_dir() => Node::Folder(target.path),
            Ok(found) if found.is_symlink() => return Err(ErrorCode::Loop.into()),
            Ok(_) if wants_folder => return Err(ErrorCode::NotDirectory.into()),
            Ok(found) if found.is_file() => Node::File(Arc::new(self.open_file(target, how, flags)?)),
            Ok(_) => return Err(ErrorCode::Unsupported.into()),
            Err(_) if how.contains(OpenFlags::CREATE) && !wants_folder => {
                self.spend_entry(target.is_private)?;
                Node::File(Arc::new(self.open_file(target, how, flags)?))
            }
            Err(error) => return Err(error.into()),
        };
        push(&mut self.table, node)
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.table.delete::<Node>(retyped(&handle))?;
        Ok(())
    }

    fn read_via_stream(&mut self, handle: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let reader: DynInputStream = Box::new(Reader { file: self.file(&handle)?.clone(), offset });
        Ok(self.table.push(reader)?)
    }

    fn write_via_stream(&mut self, handle: Handle, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&handle, Some(offset))
    }

    fn append_via_stream(&mut self, handle: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&handle, None)
    }

    async fn read(&mut self, handle: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        self.file(&handle)?.read(length.try_into().unwrap_or(usize::MAX), offset)
    }

    async fn write(&mut self, handle: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.writable(&handle)?.write(&bytes, Some(offset))?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, handle: Handle, size: u64) -> FsResult<()> {
        self.writable(&handle)?.set_size(size)
    }

    async fn advise(&mut self, handle: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.file(&handle).map(|_| ())
    }

    async fn sync(&mut self, handle: Handle) -> FsResult<()> {
        self.flush_to_disk(&handle, File::sync_all).await
    }

    async fn sync_data(&mut self, handle: Handle) -> FsResult<()> {
        self.flush_to_disk(&handle, File::sync_data).await
    }

    async fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        Ok(match self.node(&handle)? {
            Node::File(open) => open.flags,
            Node::Folder(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        })
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(match self.node(&handle)? {
            Node::File(_) => DescriptorType::RegularFile,
            Node::Folder(_) => DescriptorType::Directory,
        })
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        Ok(metadata::stat(&self.metadata(&handle)?))
    }

    async fn stat_at(&mut self, folder: Handle, links: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(metadata::stat(&look_at(&self.target(&folder, &path, Access::Inspect, last_link(links))?)?))
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        Ok(metadata::hash(metadata::identity(&self.metadata(&handle)?)))
    }

    /// C libraries ask this of every entry that they list, and give up on the folder if it fails.
    /// So an entry that is out of bounds gets a hash of its name, and no refusal is recorded.
    async fn metadata_hash_at(
        &mut self,
        folder: Handle,
        links: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let path = self.path(&folder, &path)?;
        let unrecorded = Confinement::new(self.call.confinement.grant.clone(), Default::default(), Default::default());
        match files::resolve(&unrecorded, &path, Access::Inspect, last_link(links)) {
            Err(PathError::Refused(_)) => Ok(metadata::hash(path)),
            target => Ok(metadata::hash(metadata::identity(&look_at(&target?)?))),
        }
    }

    async fn is_same_object(&mut self, a: Handle, b: Handle) -> wasmtime::Result<bool> {
        let identity = |handle| self.metadata(handle).ok().as_ref().map(metadata::identity);
        Ok(identity(&a).is_some_and(|first| Some(first) == identity(&b)))
    }

    async fn set_times(&mut self, handle: Handle, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        if let Node::Folder(_) = self.node(&handle)? {
            return self.set_times_at(handle, PathFlags::empty(), ".".into(), accessed, modified).await;
        }
        Ok(futimens(&self.writable(&handle)?.file, &metadata::timestamps(accessed, modified)?).map_err(code)?)
    }

    async fn set_times_at(
        &mut self,
        folder: Handle,
        links: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let target = self.target(&folder, &path, Access::Write, last_link(links))?;
        let times = metadata::timestamps(accessed, modified)?;
        Ok(utimensat(&target.folder, &target.name, &times, AtFlags::SYMLINK_NOFOLLOW).map_err(code)?)
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let target = self.target(&folder, ".", Access::Read, LastLink::Follow)?;
        let ticket = self.descriptors.ticket().map_err(FsError::trap)?;
        let entries = target.folder.open_dir_nofollow(&target.name)?.entries()?;
        push(&mut self.table, Listing { entries, _ticket: ticket })
    }

    async fn create_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        let target =
            files::resolve(&self.call.confinement, &self.path(&folder, &path)?, Access::Write, LastLink::Keep)?;
        if look_at(&target).is_ok() {
            return Err(ErrorCode::Exist.into());
        }
        self.note_change();
        self.spend_entry(target.is_private)?;
        Ok(mkdirat(&target.folder, &target.name, Mode::from(0o777)).map_err(code)?)
    }

    async fn remove_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        let target = self.target(&folder, &path, Access::Write, LastLink::Keep)?;
        Ok(unlinkat(&target.folder, &target.name, AtFlags::REMOVEDIR).map_err(code)?)
    }

    async fn unlink_file_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        if path.ends_with('/') {
            return Err(ErrorCode::NotDirectory.into());
        }
        let target = self.target(&folder, &path, Access::Write, LastLink::Keep)?;
        Ok(unlinkat(&target.folder, &target.name, AtFlags::empty()).map_err(code)?)
    }

    async fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        let target = self.target(&folder, &path, Access::Inspect, LastLink::Keep)?;
        let contents = readlinkat(&target.folder, &target.name, Vec::new()).map_err(code)?;
        Ok(contents.into_string().map_err(|_| ErrorCode::IllegalByteSequence)?)
    }

    async fn symlink_at(&mut self, folder: Handle, contents: String, path: String) -> FsResult<()> {
        let target = self.target(&folder, &path, Access::Graft, LastLink::Keep)?;
        self.spend_entry(target.is_private)?;
        Ok(symlinkat(contents, &target.folder, &target.name).map_err(code)?)
    }

    async fn link_at(&mut self, folder: Handle, _: PathFlags, from: String, into: Handle, to: String) -> FsResult<()> {
        self.spend_entry(self.target(&into, &to, Access::Write, LastLink::Keep)?.is_private)?;
        Ok(files::hard_link(&self.call.confinement, &self.path(&folder, &from)?, &self.path(&into, &to)?)?)
    }

    async fn rename_at(&mut self, folder: Handle, from: String, into: Handle, to: String) -> FsResult<()> {
        let source = self.target(&folder, &from, Access::Write, LastLink::Keep)?;
        if !source.is_private && self.target(&into, &to, Access::Write, LastLink::Keep)?.is_private {
            self.quota().spend(look_at(&source)?.len() + Quota::ENTRY, true).map_err(FsError::trap)?;
        }
        Ok(files::rename(&self.call.confinement, &self.path(&folder, &from)?, &self.path(&into, &to)?)?)
    }
}

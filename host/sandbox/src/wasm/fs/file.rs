//! An open regular file, and the streams over it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode};
use wasmtime_wasi::p2::{FsError, FsResult, InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::code;
use crate::files::Quota;
use crate::wasm::host::Ticket;

/// The most bytes moved in one step, between which the call can be made to yield.
const MAX_CHUNK_BYTES: usize = 1 << 20;

pub struct OpenFile {
    pub file: File,
    /// Where it was when it was opened.
    pub path: PathBuf,
    /// What it was opened for, and so what the grant was asked about.
    pub flags: DescriptorFlags,
    pub is_private: bool,
    pub quota: Arc<Quota>,
    pub _ticket: Ticket,
}

impl OpenFile {
    pub fn is_writable(&self) -> bool {
        self.flags.contains(DescriptorFlags::WRITE)
    }

    /// Up to `length` bytes, and whether the file ended before there was any.
    pub fn read(&self, length: usize, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let mut buffer = vec![0; length.min(MAX_CHUNK_BYTES)];
        let read = self.file.read_at(&mut buffer, offset)?;
        buffer.truncate(read);
        Ok((buffer, read == 0 && length > 0))
    }

    /// `length` bytes, or fewer only if the file ends first.
    pub fn read_whole(&self, length: usize, offset: u64) -> FsResult<Vec<u8>> {
        let mut contents = Vec::new();
        while let (chunk, false) = self.read(length - contents.len(), offset + contents.len() as u64)?
            && !chunk.is_empty()
        {
            contents.extend(chunk);
        }
        Ok(contents)
    }

    /// Writes all of `bytes` at `offset`, or with none at the end.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> FsResult<()> {
        let length = bytes.len() as u64;
        let Some(offset) = offset else {
            self.spend(length)?;
            return self.append(bytes);
        };
        self.spend(length.max(self.growth_to(offset.saturating_add(length))?))?;
        Ok(self.file.write_all_at(bytes, offset).map_err(code)?)
    }

    pub fn set_size(&self, size: u64) -> FsResult<()> {
        self.spend(self.growth_to(size)?)?;
        Ok(self.file.set_len(size).map_err(code)?)
    }

    /// Lets the kernel find the end, so that calls appending at once lose nothing.
    fn append(&self, bytes: &[u8]) -> FsResult<()> {
        let flags = fcntl_getfl(&self.file).map_err(code)?;
        fcntl_setfl(&self.file, flags | OFlags::APPEND).map_err(code)?;
        let written = (&self.file).write_all(bytes);
        fcntl_setfl(&self.file, flags).map_err(code)?;
        Ok(written.map_err(code)?)
    }

    /// A hole counts as written: whoever copies the file gets all of it.
    fn growth_to(&self, size: u64) -> FsResult<u64> {
        Ok(size.saturating_sub(self.file.metadata()?.len()))
    }

    fn spend(&self, bytes: u64) -> FsResult<()> {
        self.quota.spend(bytes, self.is_private).map_err(FsError::trap)
    }
}

fn stream_error(error: FsError) -> StreamError {
    match error.downcast() {
        Ok(code) => StreamError::LastOperationFailed(ErrorCode::into(code)),
        Err(trap) => StreamError::Trap(trap),
    }
}

pub struct Reader {
    pub file: Arc<OpenFile>,
    pub offset: u64,
}

impl InputStream for Reader {
    fn read(&mut self, length: usize) -> StreamResult<Bytes> {
        let (bytes, has_ended) = self.file.read(length, self.offset).map_err(stream_error)?;
        self.offset += bytes.len() as u64;
        if has_ended { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

#[async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {}
}

pub struct Writer {
    pub file: Arc<OpenFile>,
    /// With none, it appends.
    pub offset: Option<u64>,
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset).map_err(stream_error)?;
        self.offset = self.offset.map(|offset| offset.saturating_add(bytes.len() as u64));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_CHUNK_BYTES)
    }
}

#[async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

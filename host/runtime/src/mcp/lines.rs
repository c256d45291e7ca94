//! The framing of MCP over pipes: one message a line.
//!
//! rmcp's own reader skips junk and endless lines in silence, for ever, and decodes a message by
//! trying each kind in turn. With the lines in hand, a transport can do better at both.

use std::io;

use rmcp::service::ServiceRole;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, Empty};

/// The most bytes in one message, over any transport.
pub(super) const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// The size of a pipe's buffer, so that one read empties it.
const READ_BYTES: usize = 64 << 10;

/// Writes whole messages, even when a send is cancelled.
pub(super) type Writer<Role, W> = AsyncRwTransport<Role, Empty, W>;

pub(super) fn writer<Role: ServiceRole, W: AsyncWrite + Send + Unpin + 'static>(pipe: W) -> Writer<Role, W> {
    AsyncRwTransport::new(tokio::io::empty(), pipe)
}

pub(super) struct Reader<R> {
    pipe: BufReader<R>,
    partial: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Reader<R> {
    pub fn new(pipe: R) -> Self {
        Self { pipe: BufReader::with_capacity(READ_BYTES, pipe), partial: Vec::new() }
    }

    /// The next line, or `None` at the end of the input. Cancelling it loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        let room = (MAX_MESSAGE_BYTES + 1).saturating_sub(self.partial.len());
        (&mut self.pipe).take(room as u64).read_until(b'\n', &mut self.partial).await?;
        if self.partial.len() > MAX_MESSAGE_BYTES {
            return Err(io::Error::other(format!("a message of more than {} MiB", MAX_MESSAGE_BYTES >> 20)));
        }
        let mut line = std::mem::take(&mut self.partial);
        if let Some(after_mark) = line.strip_prefix("\u{feff}".as_bytes()) {
            line = after_mark.to_vec();
        }
        Ok((!line.is_empty()).then_some(line))
    }
}

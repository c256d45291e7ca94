//! What `plugward-hook` and the daemon say to each other: one request and one reply per connection.
//!
//! Both ends are always the same build, as the socket's name sees to, so the format has no version.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::Duration;

use crate::dirs::Dirs;
use crate::hook::{Client, MAX_EVENT_BYTES};

/// While it works on an event the daemon sends this byte, so that a slow hook is told from a hung daemon.
pub const HEARTBEAT: u8 = 0xff;

/// The time between heartbeats.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The most bytes in a request: an event just past its limit, and room for the environment.
pub const MAX_REQUEST_BYTES: usize = MAX_EVENT_BYTES + (16 << 20);

/// The name of the socket that the daemon of this `plugward` executable serves these folders on.
pub fn socket_name(dirs: &Dirs, executable: &Path) -> io::Result<String> {
    let metadata = executable.metadata()?;
    let mut hasher = DefaultHasher::new();
    (dirs, metadata.len(), metadata.modified()?).hash(&mut hasher);
    Ok(format!("{:016x}.sock", hasher.finish()))
}

/// An event, and who sent it. On the wire a little-endian `u32`, the length of the rest, comes first.
#[derive(Debug, PartialEq, Eq)]
pub struct Request<'a> {
    /// The format of the event and its answer.
    pub client: Client,
    /// Whether to answer with plugward's own report instead.
    pub json: bool,
    /// The sender's working folder.
    pub cwd: &'a str,
    /// The sender's environment, as `NAME=value` entries that each end in NUL.
    pub environment: &'a str,
    /// The event, as the client wrote it.
    pub event: &'a [u8],
}

impl<'a> Request<'a> {
    /// The bytes to send.
    pub fn encode(&self) -> Vec<u8> {
        let fields = [self.client.name().as_bytes(), self.cwd.as_bytes(), self.environment.as_bytes(), self.event];
        let message = encode(u8::from(self.json), &fields);
        [&(message.len() as u32).to_le_bytes(), &message[..]].concat()
    }

    /// Reads what follows the length.
    pub fn decode(message: &'a [u8]) -> Option<Self> {
        let (json, [client, cwd, environment, event]) = decode(message)?;
        let text = |bytes| str::from_utf8(bytes).ok();
        Some(Self {
            client: text(client)?.parse().ok()?,
            json: json != 0,
            cwd: text(cwd)?,
            environment: text(environment)?,
            event,
        })
    }
}

/// How the hook command should end.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// The exit code.
    pub code: u8,
    /// For standard output.
    pub stdout: String,
    /// For standard error.
    pub stderr: String,
}

impl Reply {
    /// A failure of plugward's own. Every client takes exit code 2 with a message as a denial.
    pub fn failure(cause: impl std::fmt::Display) -> Self {
        Self { code: 2, stdout: String::new(), stderr: format!("plugward: {cause}\n") }
    }

    /// The bytes to send.
    pub fn encode(&self) -> Vec<u8> {
        encode(self.code, &[self.stdout.as_bytes(), self.stderr.as_bytes()])
    }

    /// Reads all that the daemon has sent so far. Gives `None` until the reply is whole.
    pub fn decode(received: &[u8]) -> Option<Self> {
        let start = received.iter().position(|&byte| byte != HEARTBEAT)?;
        let (code, [stdout, stderr]) = decode(&received[start..])?;
        let text = |bytes| str::from_utf8(bytes).ok().map(str::to_owned);
        Some(Self { code, stdout: text(stdout)?, stderr: text(stderr)? })
    }

    /// Prints it, and gives the exit code. A client that has stopped listening is no error of ours.
    pub fn print(&self) -> std::process::ExitCode {
        use io::Write;
        _ = io::stdout().write_all(self.stdout.as_bytes());
        _ = io::stderr().write_all(self.stderr.as_bytes());
        self.code.into()
    }
}

fn encode(tag: u8, fields: &[&[u8]]) -> Vec<u8> {
    let mut message = vec![tag];
    for field in fields {
        message.extend((field.len() as u32).to_le_bytes());
        message.extend_from_slice(field);
    }
    message
}

fn decode<const N: usize>(message: &[u8]) -> Option<(u8, [&[u8]; N])> {
    let (&tag, mut rest) = message.split_first()?;
    let mut fields = [&[][..]; N];
    for field in &mut fields {
        let (length, after) = rest.split_first_chunk()?;
        (*field, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    }
    Some((tag, fields))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_survives_the_wire() {
        let request = Request { client: Client::Claude, json: true, cwd: "/w", environment: "A=1\0", event: b"{}" };
        assert_eq!(Request::decode(&request.encode()[4..]), Some(request));
    }

    #[test]
    fn a_reply_is_read_past_heartbeats_and_only_when_whole() {
        let reply = Reply::failure("no");
        let received = [&[HEARTBEAT, HEARTBEAT], &reply.encode()[..]].concat();
        assert!((0..received.len()).all(|length| Reply::decode(&received[..length]).is_none()));
        assert_eq!(Reply::decode(&received), Some(reply));
    }
}

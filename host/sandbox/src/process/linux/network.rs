//! Sockets. A command's own never connect: the supervisor makes the connection that the grant
//! allows, and puts it in the place of the caller's socket.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use plugward_formats::permission::Kind;
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::Errno;
use tokio::time::timeout;
use url::Host;

use super::kernel::{Call, DONE, Reply};
use super::request::Request;
use super::{names, procfs, quirks};
use crate::grant::{Cause, Refusal};
use crate::net::{self, NetError};

/// The bits of a socket's type that are not flags.
pub const SOCKET_TYPE: i32 = 0xf;

/// The caller waits for `connect` even on a socket that does not block, so its own timeout cannot end that.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub fn socket(request: &Request<'_>, family: i32, kind: i32, protocol: i32) -> io::Result<Reply> {
    match (family, kind & SOCKET_TYPE, protocol) {
        (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP)
        | (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET, _) => Ok(Reply::Proceed),
        // curl makes one at each start, to learn whether there is IPv6.
        (libc::AF_INET6, libc::SOCK_DGRAM, _) => Err(Errno::AFNOSUPPORT.into()),
        (libc::AF_INET | libc::AF_INET6, ..) => Err(forbid(request, "any host without TCP")),
        _ => Err(Errno::AFNOSUPPORT.into()),
    }
}

pub fn listen(request: &Request<'_>) -> io::Result<Reply> {
    Err(forbid(request, "clients by listening"))
}

pub fn connect(request: &Request<'_>, socket: RawFd, address: u64, length: u32) -> io::Result<Reply> {
    let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
    request.call.read(address, bytes.get_mut(..length as usize).ok_or(Errno::INVAL)?)?;
    let ip = match i32::from(u16::from_ne_bytes(part(&bytes, 0))) {
        libc::AF_INET => IpAddr::from(part::<4>(&bytes, 4)),
        libc::AF_INET6 => IpAddr::from(part::<16>(&bytes, 8)).to_canonical(),
        libc::AF_UNIX => {
            let name = String::from_utf8_lossy(&bytes[2..]);
            let name = name.split('\0').find(|part| !part.is_empty()).unwrap_or_default();
            return Err(if quirks::is_routine_socket(name) { Errno::NOENT.into() } else { forbid(request, name) });
        }
        _ => return Err(Errno::AFNOSUPPORT.into()),
    };
    let port = u16::from_be_bytes(part(&bytes, 2));
    let (supervisor, call) = (request.supervisor, request.call.clone());
    if SocketAddr::new(ip, port) == names::RESOLVER {
        let (ours, theirs) = UnixStream::pair()?;
        supervisor.spawn(supervisor.names.clone().serve(ours))?;
        return replace(&call, socket, theirs);
    }
    let host = match ip {
        IpAddr::V4(Ipv4Addr::LOCALHOST) => Host::Domain("localhost".into()),
        IpAddr::V4(ip) => supervisor.names.behind(ip).unwrap_or(Host::Ipv4(ip)),
        IpAddr::V6(ip) => Host::Ipv6(ip),
    };
    let confinement = supervisor.confinement.clone();
    request.later(async move {
        match timeout(CONNECT_TIMEOUT, net::connect(&confinement, &host, port)).await.map_err(|_| Errno::TIMEDOUT)? {
            Ok(connection) => replace(&call, socket, connection),
            Err(NetError::Refused(_)) => Err(Errno::ACCESS.into()),
            Err(_) => Err(Errno::CONNREFUSED.into()),
        }
    })
}

/// Puts `connection` in the place of the caller's `socket`, with the same flags.
fn replace(call: &Call, socket: RawFd, connection: impl AsFd) -> io::Result<Reply> {
    let flags = procfs::field(call.thread, &format!("fdinfo/{socket}"), "flags", 8).map_err(|_| Errno::BADF)?;
    let flags = OFlags::from_bits_retain(flags as u32);
    fcntl_setfl(&connection, flags & OFlags::NONBLOCK)?;
    call.replace_file(socket, connection.as_fd(), flags.contains(OFlags::CLOEXEC))?;
    Ok(DONE)
}

fn forbid(request: &Request<'_>, target: &str) -> io::Error {
    request.refuse(Refusal::new(Kind::Net, target, Cause::Forbidden))
}

fn part<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[start + index])
}

//! The daemon's socket. It does nothing but dispatch events, and only for its own user.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use plugward_formats::daemon::{HEARTBEAT, HEARTBEAT_INTERVAL, MAX_REQUEST_BYTES, Request};
use plugward_runtime::sandbox::Environment;
use plugward_runtime::{Caller, Runtime};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, sleep};

use super::{answer, process};

/// How long the daemon stays with no event.
const IDLE_LIMIT: Duration = Duration::from_secs(15 * 60);

/// How often it looks whether it is idle, or its store has been deleted.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// How long the events in hand get once it is told to stop. Their senders then answer for themselves.
const GRACE: Duration = Duration::from_secs(5);

/// Serves the socket that `plugward-hook` bound and passed as standard input.
pub async fn serve(runtime: &Runtime) -> Result<()> {
    let listener = std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let address = listener.local_addr().context("standard input is not a socket; plugward-hook starts the daemon")?;
    let socket = runtime.dirs().run().join(address.as_pathname().context("the socket has no name")?);
    listener.set_nonblocking(true)?;
    let (listener, runtime) = (UnixListener::from_std(listener)?, runtime.clone());
    // On a worker thread, so that an event is handled by the thread that it woke.
    tokio::spawn(async move { accept_until_done(&listener, &socket, &runtime).await }).await?
}

async fn accept_until_done(listener: &UnixListener, socket: &Path, runtime: &Runtime) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let _registration = process::register(socket)?;
    let inode = || socket.metadata().map(|metadata| metadata.ino()).ok();
    let own_inode = inode();
    let (mut connections, mut last_event, mut checks) = (JoinSet::new(), Instant::now(), interval(CHECK_INTERVAL));
    loop {
        tokio::select! {
            biased;
            _ = terminate.recv() => break,
            _ = checks.tick() => {
                while connections.try_join_next().is_some() {}
                if inode() != own_inode || connections.is_empty() && last_event.elapsed() > IDLE_LIMIT {
                    break;
                }
            }
            accepted = listener.accept() => {
                while connections.try_join_next().is_some() {}
                last_event = Instant::now();
                match accepted {
                    Ok((stream, _)) => drop(connections.spawn(handle(stream, runtime.clone()))),
                    // Out of descriptors, most likely, until some event ends.
                    Err(_) => sleep(Duration::from_millis(10)).await,
                }
            }
        }
    }
    if inode() == own_inode {
        std::fs::remove_file(socket)?;
    }
    _ = tokio::time::timeout(GRACE, async { while connections.join_next().await.is_some() {} }).await;
    // Whoever waits for this daemon to stop may read the log next.
    _ = runtime.audit().flush();
    Ok(())
}

/// An error only closes the connection, and the sender then answers for itself.
async fn handle(stream: UnixStream, runtime: Runtime) -> io::Result<()> {
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut stream = BufReader::with_capacity(16 << 10, stream);
    let length = stream.read_u32_le().await? as usize;
    if length > MAX_REQUEST_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = vec![0; length];
    stream.read_exact(&mut message).await?;
    let request = Request::decode(&message).ok_or(io::ErrorKind::InvalidData)?;
    let caller = Caller {
        cwd: request.cwd.into(),
        environment: Environment::from_block(request.environment),
        patience: Duration::ZERO,
    };
    let mut answering = std::pin::pin!(answer(&runtime, request.client, request.json, request.event, caller));
    loop {
        tokio::select! {
            biased;
            reply = &mut answering => return stream.write_all(&reply.encode()).await,
            // If the sender has gone, this fails, and its hooks are cancelled.
            () = sleep(HEARTBEAT_INTERVAL) => stream.write_u8(HEARTBEAT).await?,
        }
    }
}

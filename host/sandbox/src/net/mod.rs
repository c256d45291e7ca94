//! The one way from a host that a plugin names to a connection.
//!
//! The host is checked before its name is looked up, and each address before it is dialled. The
//! company's proxy and CA come from the caller's environment, never from this process's.

mod client;
mod proxy;

use std::error::Error;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use hyper_util::client::proxy::matcher::Intercept;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use url::Host;

pub use client::{Client, MAX_BODY_BYTES, read_body, redirects_within_origin};

use crate::Confinement;
use crate::grant::Refusal;

/// A look-up holds a thread and cannot be cancelled, so only this many run at once.
static LOOKUPS: Semaphore = Semaphore::const_new(32);

/// Why there is no connection or response.
#[derive(Debug, thiserror::Error)]
pub enum NetError {
    /// The grant does not allow it. The refusal is recorded.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The request or a setting is malformed, or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// The network's own answer.
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for NetError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<reqwest::Error> for NetError {
    fn from(error: reqwest::Error) -> Self {
        // A URL may hold a token.
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &(dyn Error + 'static)), |&error| error.source());
        match causes.clone().find_map(|cause| cause.downcast_ref()) {
            Some(Self::Refused(refusal)) => Self::Refused(refusal.clone()),
            _ => Self::Failed(causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")),
        }
    }
}

/// Opens a TCP connection to a granted host, tunnelling through the company's proxy if there is one.
pub async fn connect(confinement: &Confinement, host: &Host, port: u16) -> Result<TcpStream, NetError> {
    match route(confinement, "https", host, port).await? {
        Some(proxy) => proxy::tunnel(&proxy, host, port).await,
        None => Ok(TcpStream::connect(&*look_up(confinement, host.to_owned(), port).await?).await?),
    }
}

/// Checks the host, and gives the proxy to reach it by. Without one, dial only what [`look_up`] gives.
async fn route(confinement: &Confinement, scheme: &str, host: &Host, port: u16) -> Result<Option<Intercept>, NetError> {
    confinement.grant.check_host(host, port).map_err(|refusal| confinement.record(refusal))?;
    let proxy = proxy::choose(&confinement.caller, scheme, host)?;
    // The proxy looks the name up itself, and may be alone in being able to. Refuse what we can see.
    if proxy.is_some()
        && let Err(refused @ NetError::Refused(_)) = look_up(confinement, host.to_owned(), port).await
    {
        return Err(refused);
    }
    Ok(proxy)
}

/// The addresses of a host that has been checked, provided that the grant allows them all.
async fn look_up(confinement: &Confinement, host: Host, port: u16) -> Result<Vec<SocketAddr>, NetError> {
    let addresses = match host {
        Host::Ipv4(ip) => vec![(ip, port).into()],
        Host::Ipv6(ip) => vec![(ip, port).into()],
        Host::Domain(name) => {
            let turn = LOOKUPS.acquire().await;
            let ask = move || {
                let _turn = turn;
                (name, port).to_socket_addrs()
            };
            tokio::task::spawn_blocking(ask).await.map_err(io::Error::from)??.collect()
        }
    };
    for &address in &addresses {
        confinement.grant.check_address(address).map_err(|refusal| confinement.record(refusal))?;
    }
    Ok(addresses)
}

#[cfg(test)]
mod tests;

//! The name server that a command sees. It looks nothing up, since a query is a way out too. It gives
//! each name a made-up address, so that a later `connect` says which host is meant. That works for
//! programs that know nothing of proxies, such as Node's `fetch`.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;
use plugward_formats::permission::parse_host;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Host;

pub const RESOLVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53)), 53);

/// `use-vc` makes resolvers ask over TCP.
pub const RESOLV_CONF: &str = "nameserver 127.0.0.53\noptions use-vc\n";

/// Every other name must reach the name server.
pub const HOSTS: &str = "127.0.0.1 localhost\n";

/// The start of a range that is set aside for benchmarks, and never routed.
const FIRST_ADDRESS: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();

/// The most names that one command may ask for.
const MAX_NAMES: usize = 16_384;

const HEADER: usize = 12;

/// The hosts that a command has asked for, in the order of their addresses.
#[derive(Clone, Default)]
pub struct Names(Arc<Mutex<Vec<Host>>>);

impl Names {
    /// The host that was given this address.
    pub fn behind(&self, address: Ipv4Addr) -> Option<Host> {
        self.0.lock().get(address.to_bits().checked_sub(FIRST_ADDRESS)? as usize).cloned()
    }

    /// Answers queries in the form of RFC 1035 §4.2.2, until the command hangs up.
    pub async fn serve(self, stream: UnixStream) -> io::Result<()> {
        stream.set_nonblocking(true)?;
        let mut stream = tokio::net::UnixStream::from_std(stream)?;
        loop {
            let mut query = vec![0; stream.read_u16().await?.into()];
            stream.read_exact(&mut query).await?;
            let answer = self.answer(&query).ok_or(io::ErrorKind::InvalidData)?;
            stream.write_all(&[&(answer.len() as u16).to_be_bytes(), &answer[..]].concat()).await?;
        }
    }

    fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        const IPV4_QUESTION: [u8; 4] = [0, 1, 0, 1];
        // The question's name, type and class; a minute to live; four bytes to follow.
        const RECORD: [u8; 12] = [0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4];
        let (mut labels, mut end) = (Vec::new(), HEADER);
        while let length @ 1.. = usize::from(*query.get(end)?) {
            labels.push(str::from_utf8(query.get(end + 1..=end + length)?).ok()?);
            end += 1 + length;
        }
        let question = query.get(HEADER..end + 1 + IPV4_QUESTION.len()).filter(|question| question.len() < 512)?;
        let address = if question.ends_with(&IPV4_QUESTION) { Some(self.address(&labels.join("."))?) } else { None };
        let header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, address.is_some().into(), 0, 0, 0, 0];
        let record = address.map(|address| [&RECORD[..], &address.to_be_bytes()].concat());
        Some([&header[..], question, &record.unwrap_or_default()].concat())
    }

    fn address(&self, name: &str) -> Option<u32> {
        let (host, mut hosts) = (parse_host(name)?, self.0.lock());
        let index = hosts.iter().position(|known| *known == host).unwrap_or(hosts.len());
        if index == hosts.len() && index < MAX_NAMES {
            hosts.push(host);
        }
        (index < MAX_NAMES).then_some(FIRST_ADDRESS + index as u32)
    }
}

//! Which hosts and addresses a plugin may connect to.

use std::net::{IpAddr, SocketAddr};

use plugward_formats::permission::{HostPattern, Kind, Right, is_local};
use url::Host;

use super::{Grant, Refusal};

impl Grant {
    /// May the plugin connect to this host? Ask before looking its name up: a query is a way out too.
    pub fn check_host(&self, host: &Host, port: u16) -> Result<(), Refusal> {
        let target = if is_default_port(port) && !is_local(host) { host.to_string() } else { format!("{host}:{port}") };
        self.check(Kind::Net, target, |right| matches!(right, Right::Net(pattern) if covers(pattern, host, port)))
    }

    /// May a granted host lead to this address? One that is not public must be granted itself, so
    /// that whoever controls a name cannot point it at this machine or its network.
    pub fn check_address(&self, address: SocketAddr) -> Result<(), Refusal> {
        match address.ip().to_canonical() {
            ip if is_public(ip) => Ok(()),
            IpAddr::V4(ip) => self.check_host(&Host::Ipv4(ip), address.port()),
            IpAddr::V6(ip) => self.check_host(&Host::Ipv6(ip), address.port()),
        }
    }
}

fn is_default_port(port: u16) -> bool {
    matches!(port, 80 | 443)
}

pub(super) fn covers(pattern: &HostPattern, host: &Host, port: u16) -> bool {
    let on = |granted: &Option<u16>| granted.map_or(is_default_port(port), |granted| granted == port);
    match (pattern, host) {
        (HostPattern::AnyPublic, Host::Domain(_)) => !is_local(host),
        (HostPattern::AnyPublic, Host::Ipv4(ip)) => is_public((*ip).into()),
        (HostPattern::AnyPublic, Host::Ipv6(ip)) => is_public((*ip).into()),
        (HostPattern::Exact(granted, ports), _) => {
            on(ports) && (granted == host || is_local(granted) && is_local(host))
        }
        (HostPattern::Subdomains(parent, ports), Host::Domain(name)) => {
            on(ports) && name.strip_suffix(parent.as_str()).is_some_and(|child| child.ends_with('.'))
        }
        (HostPattern::Subdomains(..), _) => false,
    }
}

/// Follows IANA's special-purpose registries; `IpAddr::is_global` is not stable yet.
fn is_public(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            let reserved =
                matches!(ip.octets(), [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            !(reserved || ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_documentation())
        }
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(IpAddr::V4((u32::from(high) << 16 | u32::from(low)).into()))
            }
            [0x2001, ..0x200 | 0xdb8, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}

//! The paths and the hosts that a permission covers.

use std::net::IpAddr;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use url::Host;

/// Where a [`PathPattern`] starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Anchor {
    /// `${workspace}`
    Workspace,
    /// `~` or `${home}`
    Home,
    /// `${transcript}`: the file that records the plugin's own session.
    Transcript,
    /// `/`
    Root,
}

/// A file, or a folder and all below it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathPattern {
    /// Where it starts.
    pub anchor: Anchor,
    /// The way down from there, with no `.` or `..`.
    pub below: PathBuf,
}

impl FromStr for PathPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut components = Path::new(text).components();
        let anchor = match components.next().and_then(|first| first.as_os_str().to_str()) {
            Some("${workspace}") => Anchor::Workspace,
            Some("${home}" | "~") => Anchor::Home,
            Some("${transcript}") => Anchor::Transcript,
            Some("/") => Anchor::Root,
            _ => return Err("start the path with ${workspace}, ~ or /, and separate its parts with /"),
        };
        if components.clone().any(|component| component == Component::ParentDir) {
            return Err("write the path without `..`");
        }
        if text.contains('*') {
            return Err("name a file or a folder, without wildcards; a folder covers all below it");
        }
        Ok(Self { anchor, below: components.collect() })
    }
}

/// The hosts that a `net` permission covers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostPattern {
    /// `any-public`: every host on the public internet, on any port.
    AnyPublic,
    /// `example.com`, `localhost:8080` or `10.0.0.7`. Without a port it means 80 and 443.
    Exact(Host, Option<u16>),
    /// `*.example.com`, which leaves out `example.com` itself.
    Subdomains(String, Option<u16>),
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "write a host with no scheme or path: api.example.com, *.example.com, localhost:PORT or any-public";
        if text == "any-public" {
            return Ok(Self::AnyPublic);
        }
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().map_err(|_| EXPECTED)?)),
            _ => (text, None),
        };
        let parent = name.strip_prefix("*.");
        match (parent, parse_host(parent.unwrap_or(name)).ok_or(EXPECTED)?) {
            (_, Host::Domain(domain)) if domain.contains('*') => Err(EXPECTED),
            (Some(_), Host::Domain(domain)) if domain.contains('.') => Ok(Self::Subdomains(domain, port)),
            (Some(_), _) => Err(EXPECTED),
            (None, host) if is_local(&host) && port.is_none() => Err("give the port too, as in localhost:8080"),
            (None, host) => Ok(Self::Exact(host, port)),
        }
    }
}

/// Reads a host's name or address in the one spelling that patterns are compared in.
pub fn parse_host(name: &str) -> Option<Host> {
    Host::parse(name.strip_suffix('.').unwrap_or(name)).ok()
}

/// Whether `host` is this machine.
pub fn is_local(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => IpAddr::V6(*address).to_canonical().is_loopback(),
    }
}

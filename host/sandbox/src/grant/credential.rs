//! A secret that goes to one server, and never to the plugin.

use http::{HeaderName, HeaderValue};
use plugward_formats::permission::is_local;
use url::Host;

/// A header that is added to a plugin's requests to one server.
#[derive(Debug, Clone)]
pub struct Credential {
    host: Host,
    port: u16,
    name: HeaderName,
    value: HeaderValue,
}

impl Credential {
    /// Gives `None` if `value` cannot stand in a header. Without a port, it is for HTTPS's own.
    pub fn new((host, port): (Host, Option<u16>), header: &str, value: &str) -> Option<Self> {
        let mut value = HeaderValue::from_str(value).ok()?;
        value.set_sensitive(true);
        Some(Self { host, port: port.unwrap_or(443), name: header.parse().ok()?, value })
    }

    /// The header, if this is its server. It leaves the machine only over TLS.
    pub(crate) fn header_for(&self, is_tls: bool, host: &Host, port: u16) -> Option<(HeaderName, HeaderValue)> {
        let is_due = self.host == *host && self.port == port && (is_tls || is_local(host));
        is_due.then(|| (self.name.clone(), self.value.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_goes_to_its_own_server_and_only_over_tls() {
        let host = |name| Host::parse(name).unwrap();
        let credential = Credential::new((host("api.example.com"), None), "Authorization", "hunter2").unwrap();
        assert!(credential.header_for(true, &host("api.example.com"), 443).is_some());
        for (is_tls, name, port) in
            [(false, "api.example.com", 443), (true, "example.com", 443), (true, "api.example.com", 8443)]
        {
            assert!(credential.header_for(is_tls, &host(name), port).is_none(), "{name}:{port}");
        }
        assert!(!format!("{credential:?}").contains("hunter2"));
    }
}

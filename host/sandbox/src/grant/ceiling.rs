//! The most that an administrator allows any plugin.

use std::time::Duration;

use plugward_formats::permission::{HostPattern, Kind, Right};
use url::Host;

use super::{Grant, hosts};

/// An action must keep within every bound of its kind. The default allows anything.
#[derive(Debug, Clone, Default)]
pub struct Ceiling {
    /// What plugins may touch.
    pub bounds: Vec<Bound>,
    /// How long a hook may take.
    pub hook_time: Option<Duration>,
    /// Bytes of memory for a component's call, or for a command with its children.
    pub memory: Option<u64>,
    /// How many processes and threads a command may have.
    pub processes: Option<usize>,
}

/// One rule's limit on one kind of permission.
#[derive(Debug, Clone)]
pub struct Bound {
    /// What it limits.
    pub kind: Kind,
    /// All that it allows, which may be nothing.
    pub most: Vec<Right>,
    /// Where it is written.
    pub rule: String,
}

impl Ceiling {
    /// The bounds on one kind of permission.
    pub fn on(&self, kind: Kind) -> impl Iterator<Item = &Bound> {
        self.bounds.iter().filter(move |bound| bound.kind == kind)
    }
}

impl Grant {
    /// Whether `bound` would refuse some use of `right` in this session. This explains, and enforces nothing.
    pub fn exceeds(&self, right: &Right, bound: &Bound) -> bool {
        let mut most = bound.most.iter();
        match (right, bound.kind) {
            (Right::Read(_) | Right::Write(_), Kind::Read | Kind::Write) => {
                !self.opens_only_within(right, bound.kind, &bound.most)
            }
            (Right::Net(asked), Kind::Net) => !most.any(|it| matches!(it, Right::Net(most) if includes(most, asked))),
            (Right::Env(_), Kind::Env) | (Right::Power(_), Kind::Power) | (Right::Unconfined(_), Kind::Unconfined) => {
                !bound.most.contains(right)
            }
            _ => false,
        }
    }
}

fn includes(most: &HostPattern, asked: &HostPattern) -> bool {
    let (host, port) = match asked {
        HostPattern::AnyPublic => return most == asked,
        HostPattern::Exact(host, port) => (host.clone(), port),
        // No pattern can name this host exactly, so one that covers it covers all of its siblings.
        HostPattern::Subdomains(parent, port) => (Host::Domain(format!("*.{parent}")), port),
    };
    port.map_or([80, 443], |port| [port; 2]).into_iter().all(|port| hosts::covers(most, &host, port))
}

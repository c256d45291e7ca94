//! The probes of the `wasm` and `process` tiers, for the tables of refusals.

use serde_json::Value;

use crate::harness::User;
use crate::refusals::Probe;

pub const PROBES: &[Probe] = &[
    Probe { tier: "wasm", install: install_component, lacks: &[] },
    Probe { tier: "process", install: install_command, lacks: &[] },
];

fn install_component(user: &User, permissions: Value) {
    user.install_probe_with("probe", permissions, &["matcher=Bash"]);
}

fn install_command(user: &User, permissions: Value) {
    user.install_command("probe", include_str!("probe.py"), "exec python3", permissions);
}

//! The probes of this tier, for the tables of refusals.

use serde_json::Value;

use crate::harness::User;
use crate::refusals::Probe;

const PYTHON_LACKS: &[&str] = &["fetch", "-opened", "truncate-on-open"];
const NODE_LACKS: &[&str] = &["fetch", "-opened", "truncate-on-open", "link", "resize", "rmdir", "touch"];

pub const PROBES: &[Probe] = &[
    Probe { tier: "script", install: install_python, lacks: PYTHON_LACKS },
    Probe { tier: "script", install: install_node, lacks: NODE_LACKS },
];

fn install_python(user: &User, permissions: Value) {
    let lines = include_str!("../e2e/probe.py").lines().filter(|line| !line.ends_with("# needs a process"));
    install(user, ("probe.py", &lines.collect::<Vec<_>>().join("\n")), permissions);
}

fn install_node(user: &User, permissions: Value) {
    install(user, ("probe.js", include_str!("probe.js")), permissions);
}

fn install(user: &User, script: (&str, &str), permissions: Value) {
    user.link_interpreters();
    user.install(&user.script_plugin("probe", "PreToolUse", &[script], permissions));
}

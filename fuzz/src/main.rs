//! Feeds generated input to the parser that `FUZZ_TARGET` names. None may panic, hang or swell, and
//! what one accepts must keep the promises that its users rely on.

#![no_main]

mod files;
mod lines;
mod wire;

use std::env;
use std::sync::LazyLock;

/// Each has a file of examples in `seeds/`.
static TARGET: LazyLock<fn(&str)> = LazyLock::new(|| match env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
    "markdown" => files::markdown,
    "template" => files::template,
    "package" => files::package,
    "catalog" => files::catalog,
    "names" => lines::names,
    "rules" => lines::rules,
    "shell" => lines::shell,
    "event" => wire::event,
    "output" => wire::output,
    other => panic!("there is no target `{other}`"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    wire::frame(bytes);
    TARGET(&String::from_utf8_lossy(bytes));
});

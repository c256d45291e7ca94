//! Times plugward beside its peers.

fn main() {}

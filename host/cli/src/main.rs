//! The `plugward` command.

fn main() {}

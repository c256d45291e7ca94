//! Verbs that take time or room. Most never end by themselves, and ignore every error.

use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::mem::forget;
use std::time::Duration;

use plugward_sdk::{Level, log};

use crate::files::expand;
use crate::{Outcome, done};

const MIB: usize = 1 << 20;

pub fn run(verb: &str, argument: &str) -> Outcome {
    Ok(Some(match verb {
        "sleep" => done(std::thread::sleep(Duration::from_millis(argument.parse()?))),
        "loop" => forever(|_| ()),
        "hold" => {
            let _open = File::create(expand(argument))?;
            forever(|_| ())
        }
        "recurse" => recurse(0).to_string(),
        "grow" => forever(|_| forget(black_box(Vec::<u8>::with_capacity(16 * MIB)))),
        "flood-log" => forever(|_| log(Level::Info, &"x".repeat(4096))),
        "flood-output" => forever(|_| _ = std::io::stdout().write_all(&[b'x'; 4096])),
        "flood-handles" => forever(|_| forget(wasip2::clocks::monotonic_clock::subscribe_duration(1))),
        "flood-open" => forever(|_| forget(File::open(expand(argument)))),
        "flood-entries" => forever(|count| _ = File::create(expand(&format!("{argument}/{count}")))),
        "fill" => {
            let (mut file, block) = (File::create(expand(argument))?, vec![b'x'; MIB]);
            forever(|_| _ = file.write_all(&block))
        }
        _ => return Ok(None),
    }))
}

fn forever(mut step: impl FnMut(u64)) -> ! {
    let mut count = 0;
    loop {
        step(black_box(count));
        count += 1;
    }
}

/// Keeps nothing on the guest's own stack, so that it is the host's which runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(3).wrapping_mul(depth) ^ 5 }
}

//! The most that one call may use, and the accounts that hold it to that.

use std::sync::atomic::{AtomicUsize, Ordering};

use wasmtime::ResourceLimiter;

use crate::Exceeded;

/// Bytes of linear memory, over all of a call's memories. Enough to parse the largest event.
pub const MAX_MEMORY: usize = 512 << 20;
/// Memories in a component. Each takes a slot of the pool; one per language in it is usual.
pub const MAX_MEMORIES: u32 = 4;
/// Tables in a component. Each takes a slot of the pool.
pub const MAX_TABLES: u32 = 12;
/// Elements in one table. CPython has under 10,000.
pub const MAX_TABLE_ELEMENTS: usize = 100_000;
/// Core instances in a component. Python has one for each native module.
pub const MAX_INSTANCES: u32 = 256;
/// Bytes of native stack for Wasm frames. The host's imports get as much again.
pub const MAX_STACK: usize = 1 << 20;
/// Handles of any kind held at once. Each costs the host memory.
pub const MAX_HANDLES: usize = 2048;
/// Bytes that the host copies out of the guest for one import or result.
pub const MAX_TRANSFER: usize = 80 << 20;

/// Something that all calls in the process draw on.
#[derive(Debug)]
pub struct Supply {
    /// Each call may use this much without drawing, so a greedy plugin cannot starve a modest one.
    allowance: usize,
    per_call: usize,
    left: AtomicUsize,
    /// Puts an amount into words.
    describe: fn(usize) -> String,
}

/// Bytes of linear memory.
pub static MEMORY: Supply = Supply {
    allowance: 32 << 20,
    per_call: MAX_MEMORY,
    left: AtomicUsize::new(2 << 30),
    describe: |bytes| format!("{} MiB of memory", bytes >> 20),
};

/// Open files, or connections. They come out of the process's own limit, which is often 1,024.
pub static DESCRIPTORS: Supply = Supply {
    allowance: 4,
    per_call: 128,
    left: AtomicUsize::new(384),
    describe: |count| format!("{count} open files"),
};

/// One call's claim on a [`Supply`]. It only grows, and is given back when the call ends.
#[derive(Debug)]
pub struct Claim {
    supply: &'static Supply,
    drawn: usize,
}

impl Claim {
    pub fn new(supply: &'static Supply) -> Self {
        Self { supply, drawn: 0 }
    }

    /// Makes sure that the call may use `amount` in all.
    pub fn raise_to(&mut self, amount: usize) -> Result<(), Exceeded> {
        let Supply { allowance, per_call, left, describe } = self.supply;
        if amount > *per_call {
            return Err(Exceeded(describe(*per_call)));
        }
        let held = allowance + self.drawn;
        if amount > held {
            left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(amount - held))
                .map_err(|left| Exceeded(format!("{}, as other calls hold the rest", describe(held + left))))?;
            self.drawn += amount - held;
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.drawn > 0 {
            self.supply.left.fetch_add(self.drawn, Ordering::Relaxed);
        }
    }
}

/// Stops a call that outgrows its memory or tables. A failed `memory.grow` would only make the
/// guest abort, with no word of the limit.
#[derive(Debug)]
pub struct Limiter {
    memory: usize,
    /// The administrator's limit on `memory`.
    ceiling: Option<u64>,
    claim: Claim,
}

impl Limiter {
    pub fn new(ceiling: Option<u64>) -> Self {
        Self { memory: 0, ceiling, claim: Claim::new(&MEMORY) }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(desired - current);
        if let Some(ceiling) = self.ceiling.filter(|ceiling| self.memory as u64 > *ceiling) {
            return Err(Exceeded::bytes(ceiling, "of memory").into());
        }
        self.claim.raise_to(self.memory)?;
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            return Err(Exceeded(format!("{MAX_TABLE_ELEMENTS} elements in a table")).into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_call_leaves_the_allowance_and_gives_the_rest_back() {
        static SUPPLY: Supply =
            Supply { allowance: 2, per_call: 10, left: AtomicUsize::new(9), describe: |count| count.to_string() };
        let (mut greedy, mut modest) = (Claim::new(&SUPPLY), Claim::new(&SUPPLY));
        assert_eq!(greedy.raise_to(11).unwrap_err().0, "10");
        greedy.raise_to(10).unwrap();
        modest.raise_to(3).unwrap();
        assert_eq!(modest.raise_to(4).unwrap_err().0, "3, as other calls hold the rest");
        drop(greedy);
        modest.raise_to(10).unwrap();
    }
}

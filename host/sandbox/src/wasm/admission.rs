//! Who may run now. A full pool fails rather than waits, so calls queue here first.
//!
//! Skills and tools have a budget apart from hooks', because they wait on subagents whose hooks
//! need slots too. One plugin gets a quarter of either, so it cannot keep the others waiting.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Failure;

const HOOKS: usize = 128;
const TASKS: usize = 64;
const SHARES: usize = 4;

/// The most calls that run at once.
pub const MAX_CALLS: u32 = (HOOKS + TASKS) as u32;

/// A call that ran for longer has touched so much memory that wiping it costs more than waking a thread.
const HEAVY_CALL: Duration = Duration::from_micros(150);

/// What a call is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A hook, or an activation, which hooks wait for.
    Hook,
    /// A skill or a tool.
    Task,
}

/// Slots for calls, by purpose.
#[derive(Debug)]
pub struct Budgets {
    hooks: Arc<Semaphore>,
    tasks: Arc<Semaphore>,
}

impl Budgets {
    /// All the slots of an engine.
    pub fn whole() -> Self {
        Self::one_in(1)
    }

    fn one_in(parts: usize) -> Self {
        Self { hooks: Semaphore::new(HOOKS / parts).into(), tasks: Semaphore::new(TASKS / parts).into() }
    }

    async fn take(&self, purpose: Purpose, deadline: Instant) -> Option<OwnedSemaphorePermit> {
        let slots = match purpose {
            Purpose::Hook => &self.hooks,
            Purpose::Task => &self.tasks,
        };
        match slots.clone().try_acquire_owned() {
            Ok(slot) => Some(slot),
            Err(_) => tokio::time::timeout_at(deadline.into(), slots.clone().acquire_owned()).await.ok()?.ok(),
        }
    }
}

/// One plugin's share of an engine's slots.
#[derive(Debug)]
pub struct Share {
    own: Budgets,
    whole: Arc<Budgets>,
}

impl Share {
    pub fn of(whole: Arc<Budgets>) -> Self {
        Self { own: Budgets::one_in(SHARES), whole }
    }

    /// Waits for a slot, which is held until the result is dropped.
    pub async fn admit(&self, purpose: Purpose, deadline: Instant) -> Result<Slot, Failure> {
        let busy = |whose| Failure::Unavailable(format!("too many calls of {whose} were running; try again"));
        // The plugin's own queue comes first, so that its backlog holds no shared slot.
        let own = self.own.take(purpose, deadline).await.ok_or_else(|| busy("this plugin"))?;
        let shared = self.whole.take(purpose, deadline).await.ok_or_else(|| busy("all plugins"))?;
        Ok(Slot { _permits: [own, shared] })
    }
}

/// Room in the pool for one instance.
#[derive(Debug)]
pub struct Slot {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Slot {
    /// Drops the store of a call that began at `start`, and then the slot. An answer does not wait for a heavy one.
    pub fn vacate(self, store: impl Send + 'static, start: Instant) {
        let leaving = (store, self);
        if start.elapsed() > HEAVY_CALL {
            tokio::task::spawn_blocking(move || drop(leaving));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_plugin_that_uses_up_its_share_holds_up_only_its_own_calls_of_that_kind() {
        let whole = Arc::new(Budgets::whole());
        let (busy, other) = (Share::of(whole.clone()), Share::of(whole));
        let now = Instant::now();
        let mut running = Vec::new();
        for _ in 0..TASKS / SHARES {
            running.push(busy.admit(Purpose::Task, now).await.unwrap());
        }
        assert!(matches!(busy.admit(Purpose::Task, now).await, Err(Failure::Unavailable(_))));
        assert!(busy.admit(Purpose::Hook, now).await.is_ok());
        assert!(other.admit(Purpose::Task, now).await.is_ok());
        running.pop();
        assert!(busy.admit(Purpose::Task, now).await.is_ok());
    }
}

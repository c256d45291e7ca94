//! Who may run now. A full pool fails rather than waits, so calls queue here first.
//!
//! Skills and tools have a budget apart from hooks', because they wait on subagents whose hooks
//! need slots too. One plugin gets a quarter of either, so it cannot keep the others waiting.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Failure;

const HOOKS: usize = 128;
const TASKS: usize = 64;
const SHARES: usize = 4;

/// The most calls that run at once.
pub const MAX_CALLS: u32 = (HOOKS + TASKS) as u32;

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
    hooks: Semaphore,
    tasks: Semaphore,
}

impl Budgets {
    /// All the slots of an engine.
    pub fn whole() -> Self {
        Self::one_in(1)
    }

    fn one_in(parts: usize) -> Self {
        Self { hooks: Semaphore::new(HOOKS / parts), tasks: Semaphore::new(TASKS / parts) }
    }

    async fn take(&self, purpose: Purpose, deadline: Instant) -> Option<SemaphorePermit<'_>> {
        let slots = match purpose {
            Purpose::Hook => &self.hooks,
            Purpose::Task => &self.tasks,
        };
        match slots.try_acquire() {
            Ok(slot) => Some(slot),
            Err(_) => tokio::time::timeout_at(deadline.into(), slots.acquire()).await.ok()?.ok(),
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
    pub async fn admit(&self, purpose: Purpose, deadline: Instant) -> Result<[SemaphorePermit<'_>; 2], Failure> {
        let busy = |whose| Failure::Unavailable(format!("too many calls of {whose} were running; try again"));
        // The plugin's own queue comes first, so that its backlog holds no shared slot.
        let own = self.own.take(purpose, deadline).await.ok_or_else(|| busy("this plugin"))?;
        Ok([own, self.whole.take(purpose, deadline).await.ok_or_else(|| busy("all plugins"))?])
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

//! The clock that makes running Wasm yield, so that other tasks and its own deadline get a turn.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

/// How long a guest runs before it yields.
const TICK: Duration = Duration::from_millis(2);

/// A thread that advances an engine's epoch, and sleeps while no guest runs.
#[derive(Debug)]
pub struct Ticker {
    state: Arc<State>,
    thread: Thread,
}

#[derive(Debug, Default)]
struct State {
    /// Guests that are being polled.
    running: AtomicUsize,
    is_dropped: AtomicBool,
}

impl Ticker {
    pub fn start(engine: wasmtime::Engine) -> io::Result<Self> {
        let state = Arc::<State>::default();
        let watched = state.clone();
        let tick = move || {
            while !watched.is_dropped.load(Ordering::Relaxed) {
                if watched.running.load(Ordering::Relaxed) == 0 {
                    thread::park();
                }
                // Waking a thread that sleeps here, not in `park`, costs no system call.
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        };
        let thread = thread::Builder::new().name("plugward-epoch".into()).spawn(tick)?.thread().clone();
        Ok(Self { state, thread })
    }

    /// Keeps the clock going whenever `guest` is being polled, and not while it waits.
    pub fn during<T>(&self, mut guest: Pin<&mut impl Future<Output = T>>) -> impl Future<Output = T> {
        poll_fn(move |context| {
            let _running = Running::new(&self.state.running);
            self.thread.unpark();
            guest.as_mut().poll(context)
        })
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.state.is_dropped.store(true, Ordering::Relaxed);
        self.thread.unpark();
    }
}

struct Running<'a>(&'a AtomicUsize);

impl<'a> Running<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

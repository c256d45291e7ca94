//! What an event costs the machine while many sessions send events at once.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use plugward_formats::hook::Event;

use super::{Table, one_guard_in_each_tier};
use crate::guard::{self, HARMLESS};
use crate::home::{Home, binary};
use crate::rows::embedded::Embedded;
use crate::timing::{finish_silently, start};

const SPAN: Duration = Duration::from_secs(2);

pub fn measure() -> Result<Table> {
    let [wasm, script, process] = one_guard_in_each_tier()?;
    let (hook, embedded) = (binary("plugward-hook")?, Embedded::new(&wasm)?);

    let column = |(heading, sessions): (&str, usize)| {
        let through_hook =
            |home: &Home| per_event(home, sessions, |event| finish_silently(start(&mut home.command(&hook), event)?));
        let python =
            |event: &str| finish_silently(start(wasm.command("python3").arg(guard::folder().join("guard.py")), event)?);
        let library = |event: &str| embedded.pass(Arc::new(Event::parse(event.into())?));
        let column = [
            ("A guard in python3, for comparison", per_event(&wasm, sessions, python)?),
            ("`plugward-hook`, a Rust guard", through_hook(&wasm)?),
            ("The Python guard in the `script` tier", through_hook(&script)?),
            ("The Python guard in the `process` tier", through_hook(&process)?),
            ("Library, with parsing", per_event(&wasm, sessions, library)?),
        ];
        Ok((heading.into(), column.map(|(work, time)| (work.into(), time)).into()))
    };
    Ok(Table([("Sessions: 1", 1), ("64", 64)].into_iter().map(column).collect::<Result<_>>()?))
}

/// The time that passes, over the number of events answered, while each session sends one after another.
fn per_event(home: &Home, sessions: usize, send: impl Fn(&str) -> Result<()> + Sync) -> Result<Duration> {
    let events = Vec::from_iter((0..sessions).map(|number| home.event(&format!("session-{number}"), "Bash", HARMLESS)));
    events.iter().try_for_each(|event| send(event))?;
    let began = Instant::now();
    let keep_sending = |event: &str| {
        (0..).take_while(|_| began.elapsed() < SPAN).map(|_: u32| send(event).map(|()| 1)).sum::<Result<u32>>()
    };
    let answered = thread::scope(|scope| {
        let senders = Vec::from_iter(events.iter().map(|event| scope.spawn(|| keep_sending(event))));
        senders.into_iter().map(|sender| sender.join().map_err(|_| anyhow!("a session panicked"))?).sum::<Result<u32>>()
    })?;
    Ok(began.elapsed() / answered)
}

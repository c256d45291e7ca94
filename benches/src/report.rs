//! A line of the table: what was measured, beside what, and whether that meets its target.

use std::fmt;
use std::time::Duration;

pub const HEADER: &str = "| | Work | plugward | Peer | Result | Must | Goal |\n|---|---|---|---|---|---|---|";

/// What a result is, and the figures that it must reach and should reach.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    /// The peer's time over plugward's, at least.
    Faster { must: f64, goal: f64 },
    /// plugward's time over the peer's, at most.
    Within { must: f64, goal: f64 },
    /// A figure in this unit, at most.
    AtMost { must: f64, goal: f64, unit: &'static str },
    /// plugward's time over the peer's, with no figure to reach.
    Ratio,
}

pub struct Line {
    pub work: String,
    /// What plugward measured.
    pub ours: String,
    /// The peer's name, and what it measured.
    pub peer: String,
    pub result: f64,
    pub target: Target,
}

impl Line {
    /// A comparison of two times.
    pub fn timed(work: &str, ours: Duration, peer: &str, peers: Duration, target: Target) -> Self {
        let result = match target {
            Target::Faster { .. } => peers.div_duration_f64(ours),
            Target::Within { .. } | Target::AtMost { .. } | Target::Ratio => ours.div_duration_f64(peers),
        };
        Self { work: work.into(), ours: time(ours), peer: format!("{peer}: {}", time(peers)), result, target }
    }
}

/// Three significant figures.
pub fn time(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        seconds if seconds < 1e-3 => (seconds * 1e6, "µs"),
        seconds if seconds < 1.0 => (seconds * 1e3, "ms"),
        seconds => (seconds, "s"),
    };
    let decimals = (2 - value.log10().floor() as i32).clamp(0, 3) as usize;
    format!("{value:.decimals$} {unit}")
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, ours, peer, result, target } = self;
        let (must, goal, unit, sign) = match *target {
            Target::Faster { must, goal } => (must, goal, "× faster", "≥"),
            Target::Within { must, goal } => (must, goal, "×", "≤"),
            Target::AtMost { must, goal, unit } => (must, goal, unit, "≤"),
            Target::Ratio => return write!(f, "| {work} | {ours} | {peer} | {result:.2}× | | |"),
        };
        let judged = |bound: f64| {
            let is_met = if matches!(target, Target::Faster { .. }) { *result >= bound } else { *result <= bound };
            format!("{sign} {bound}: {}", if is_met { "met" } else { "missed" })
        };
        write!(f, "| {work} | {ours} | {peer} | {result:.2}{unit} | {} | {} |", judged(must), judged(goal))
    }
}

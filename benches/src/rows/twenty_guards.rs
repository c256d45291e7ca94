//! Many plugins cost one process, where scripts cost one each.

use anyhow::Result;

use crate::guard;
use crate::home::Home;
use crate::report::{Line, Target};

const GUARDS: usize = 20;

pub fn measure() -> Result<Vec<Line>> {
    let home = Home::new()?;
    guard::install_distinct(&home, GUARDS)?;
    let [ours, python] = guard::race(&home, GUARDS, 15)?;
    let (work, peer) = ("`plugward-hook`, 20 distinct guards that all match", "20 python3 guards at once");
    Ok(vec![Line::timed(work, ours, peer, python, Target::Faster { must: 100.0, goal: 140.0 })])
}

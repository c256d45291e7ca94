//! The rows that plugward must win, as bars on a logarithmic scale.

use crate::report::{Line, Target};

const LABELS_WIDTH: f64 = 470.0;
/// The width of each power of ten.
const DECADE: f64 = 130.0;
const DECADES: i32 = 3;
const ROW_HEIGHT: usize = 24;
const TOP: usize = 56;

pub fn draw(measured: &[(&str, Line)]) -> String {
    let x = |ratio: f64| LABELS_WIDTH + DECADE * ratio.log10().clamp(0.0, DECADES.into());
    let bars = measured.iter().filter_map(|(letter, line)| match line.target {
        Target::Faster { must, .. } => Some((format!("{letter}  {}", line.work.replace('`', "")), line.result, must)),
        _ => None,
    });
    let bars = bars.enumerate().map(|(row, (label, ratio, must))| {
        let (y, end, must) = (TOP + row * ROW_HEIGHT, x(ratio), x(must));
        let (width, baseline) = (end - LABELS_WIDTH, y + 13);
        format!(
            r##"<text x="12" y="{baseline}">{label}</text><rect x="{LABELS_WIDTH}" y="{y}" width="{width:.0}" height="17" fill="#4c8fd6"/><path d="M{must:.0} {y}v17" stroke="#111" stroke-width="2"/><text x="{:.0}" y="{baseline}">{ratio:.1}×</text>"##,
            end.max(must) + 6.0
        )
    });
    let bars = Vec::from_iter(bars);
    let (width, height) = (x(f64::MAX) + 60.0, TOP + bars.len() * ROW_HEIGHT + 8);
    let grid = (0..=DECADES).map(|power| 10_f64.powi(power)).map(|ratio| {
        let x = x(ratio);
        format!(
            r##"<path d="M{x} 50V{height}" stroke="#ddd"/><text x="{x}" y="45" text-anchor="middle">{ratio}×</text>"##
        )
    });
    let shapes = Vec::from_iter(grid.chain(bars)).join("\n");
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="22" font-size="14" font-weight="bold">How many times faster than its peer plugward is. The mark is the least that it must be.</text>
{shapes}
</svg>
"##
    )
}

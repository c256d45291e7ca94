//! Finds the credentials that people type straight into a server's arguments, URL, variables and headers.
//!
//! Only one plain word counts as one. Anything more could be code, which review must not hide.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const HIDDEN: &str = "(hidden)";

/// A name that says that its value is a credential.
const NAME: &str = "[a-zA-Z0-9_.-]*(?i-u:auth|cookie|key|passw|pwd|secret|token)[a-zA-Z0-9_.-]*";
const WORD: &str = "[a-zA-Z0-9_!#%*+,/^:=][a-zA-Z0-9_!#%*+,/^:=.@~-]*";

static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{NAME}=(?:Bearer |Basic )?{WORD}$")));

/// Each pattern's group is the credential.
static WITHIN_TEXT: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        // `--api-key=…`, `?key=…`, and `;Password=…` in a connection string
        pattern(&format!("(?:^|[ ?&;]){NAME}=({WORD})")),
        pattern(&format!(" --{NAME} ({WORD})")),
        pattern(&format!("^{NAME}: *(?:Bearer |Basic )?({WORD})$")),
        // `postgres://name:…@host`
        pattern("://[a-zA-Z0-9_%.+-]*:([a-zA-Z0-9_!#%*+,^:=.@~-]+)@"),
    ]
});

fn pattern(written: &str) -> Regex {
    Regex::new(written).expect("the pattern is well formed")
}

/// Where the credentials are in `text`, which is the value of the flag, variable or header `name`.
fn places(name: &str, text: &str) -> Vec<Range<usize>> {
    // Review must show where a URL leads.
    let is_url = text.contains("://");
    if !is_url && NAMED_VALUE.is_match(&format!("{name}={text}")) {
        return std::iter::once(text.find(' ').map_or(0, |scheme| scheme + 1)..text.len()).collect();
    }
    let named = WITHIN_TEXT.iter().flat_map(|place| place.captures_iter(text)).filter_map(|found| found.get(1));
    let named = named.filter(|found| !found.as_str().contains("://")).map(|found| found.range());
    let mut start = 0;
    // A whole argument, or a step of a URL's path.
    let unnamed = text.split(|c| is_url && matches!(c, '/' | '?')).filter_map(|piece| {
        let place = start..start + piece.len();
        start = place.end + 1;
        looks_random(piece).then_some(place)
    });
    let mut places: Vec<_> = named.chain(unnamed).collect();
    places.sort_by_key(|place| place.start);
    places.dedup_by(|later, earlier| later.start < earlier.end);
    places
}

/// Names of packages and options are words between hyphens. A token has a long run of letters mixed with digits.
fn looks_random(word: &str) -> bool {
    let word = word.trim_end_matches('=');
    let is_mixed = |run: &str| run.len() >= 12 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
    word.len() >= 20
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && word.split(['-', '_']).any(is_mixed)
}

pub(super) fn found_in<'a>(name: &str, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    places(name, text).into_iter().map(|place| &text[place])
}

/// `text` as review shows it.
pub(super) fn hidden<'a>(name: &str, text: &'a str) -> Cow<'a, str> {
    let mut shown = Cow::from(text);
    places(name, text).into_iter().rev().for_each(|place| shown.to_mut().replace_range(place, HIDDEN));
    shown
}

/// Each argument, after the flag that it may be the value of.
pub(super) fn with_flags(args: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let may_take_value = |word: &str| word.starts_with('-') && !word.starts_with("--no-") && !word.contains('=');
    let flags = args.iter().map(move |word| if may_take_value(word) { word.as_str() } else { "" });
    [""].into_iter().chain(flags).zip(args.iter().map(String::as_str))
}

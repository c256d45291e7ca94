//! Stand-ins for text that is only known when the command runs.
//!
//! They are Unicode noncharacters, so they travel inside ordinary strings: through variables, pipes
//! and the second parse of an `eval`.

/// What a program prints.
pub const COMPUTED: &str = "\u{fdd0}";
/// A variable that the command never sets, and which may well be empty.
pub const UNSET: &str = "\u{fdd1}";
/// What came from the network.
pub(crate) const DOWNLOADED: &str = "\u{fdd2}";
/// Given text after a filter such as `base64 -d`, or a download that was saved to a file.
pub(crate) const OBSCURED: &str = "\u{fdd3}";

fn is_stand_in(character: char) -> bool {
    ('\u{fdd0}'..='\u{fdd3}').contains(&character)
}

/// Whether any of `text` is unknown.
pub fn is_in(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_stand_in)
}

/// `text` for a person, with an ellipsis for what is unknown.
pub fn display(text: &str) -> String {
    text.replace(is_stand_in, "…")
}

//! Reads the text files that users write, and makes untrusted text safe to show.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::diagnostic::Diagnostic;

/// The most bytes in a manifest, settings file or Markdown file. The largest published one has 160 KB.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// Decodes UTF-8, or the encoding that a byte-order mark names.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then_some(text)
}

/// Reads a regular file of at most [`MAX_FILE_BYTES`].
pub fn read(path: &Path) -> Result<String, Diagnostic> {
    read_until(path, |_| false)
}

/// As [`read`], but gives only the start of the file if that `is_enough`.
pub(crate) fn read_until(path: &Path, is_enough: impl Fn(&str) -> bool) -> Result<String, Diagnostic> {
    let unreadable = |error| Diagnostic::error(path, format!("cannot be read: {error}"));
    // Opening a FIFO would wait for ever, so look first.
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Diagnostic::error(path, "is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Diagnostic::error(path, format!("is larger than the limit of {limit} MiB")));
    }
    let mut file = File::open(path).map_err(unreadable)?;
    let mut start = [0; 2048];
    let length = file.read(&mut start).map_err(unreadable)?;
    // The cut may fall within a character, but never within a line break.
    let lines = &start[..memchr::memrchr(b'\n', &start[..length]).map_or(0, |at| at + 1)];
    if let Some(text) = decode(lines).filter(|text| is_enough(text)) {
        return Ok(text.into_owned());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    bytes.extend(&start[..length]);
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    decode(&bytes)
        .map(Cow::into_owned)
        .ok_or_else(|| Diagnostic::error(path, "is not UTF-8 text").with_fix("save it as UTF-8"))
}

/// Reads a JSON file, pointing at the line of a mistake.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Diagnostic> {
    crate::json::parse(&read(path)?, path)
}

/// The known word that `typed` most looks like a misspelling of, if any.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.to_lowercase().replace(['-', '_'], "");
    let typed = plain(typed);
    let most_edits = match typed.len() {
        0..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    let distances = known.into_iter().map(|word| (strsim::osa_distance(&typed, &plain(word)), word));
    distances.min().filter(|(distance, _)| *distance <= most_edits).map(|(_, word)| word)
}

/// `text` on one line, in at most `limit` bytes.
pub fn shortened(text: &str, limit: usize) -> String {
    const MORE: &str = "...";
    let (end, more) = match text.len() <= limit {
        true => (text.len(), ""),
        false => (text.floor_char_boundary(limit.saturating_sub(MORE.len())), MORE),
    };
    text[..end].replace(['\n', '\t'], " ") + more
}

/// Serializes a path even if it is not UTF-8, so that one odd name cannot cost a whole listing.
pub fn serialize_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// Escapes what could move the cursor or reorder text in a terminal, line breaks included.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, is_hazardous)
}

/// As [`printable`], but keeps line breaks and tabs.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_hazardous(c) && !matches!(c, '\n' | '\t'))
}

fn is_hazardous(c: char) -> bool {
    let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// Quotes a word for a command that the user may paste into a shell.
pub fn shell_word(word: &str) -> String {
    let word = printable(word);
    shlex::try_quote(&word).expect("`printable` escapes NUL").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_are_not_text() {
        assert_eq!(decode(b"\xef\xbb\xbf{}").unwrap(), "{}");
        assert_eq!(decode(b"\xff\xfe{\0}\0").unwrap(), "{}");
        assert_eq!(decode(b"caf\xe9"), None);
    }

    #[test]
    fn terminal_escapes_and_bidi_controls_are_shown_as_text() {
        assert_eq!(printable("a\x1b[2J\u{202e}é\n"), r"a\u{1b}[2J\u{202e}é\n");
        assert_eq!(printable_lines("a\r\n\tb"), "a\\r\n\tb");
    }

    #[test]
    fn a_shell_word_cannot_become_a_second_command() {
        assert_eq!(shell_word("/tmp/a; reboot"), "'/tmp/a; reboot'");
    }
}

//! The versions that a dependency accepts, in npm's syntax.

use std::str::FromStr;

use semver::{Version, VersionReq};

/// Such as `^1.2`, `>=1.0 <3`, `1.2 - 1.4` or `1.x || 2.x`.
#[derive(Debug, Clone)]
pub struct VersionRange(Vec<VersionReq>);

impl VersionRange {
    /// Whether the version that an author wrote lies in it.
    pub fn contains(&self, version: &str) -> bool {
        let version = Version::parse(version.trim_start_matches('v'));
        version.is_ok_and(|version| self.0.iter().any(|alternative| alternative.matches(&version)))
    }
}

impl FromStr for VersionRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let alternatives = text.split("||").map(|alternative| in_cargo_syntax(alternative).parse());
        alternatives.collect::<Result<_, _>>().map(Self).map_err(|_| format!("`{text}` is not a range of versions"))
    }
}

/// Cargo puts commas between comparisons, and takes a bare version to mean `^` where npm means `=`.
fn in_cargo_syntax(range: &str) -> String {
    if let Some((low, high)) = range.split_once(" - ") {
        return format!(">={low}, <={high}");
    }
    let (mut comparisons, mut operator) = (Vec::new(), None);
    for word in range.split_whitespace() {
        if word.chars().all(|c| "<>=~^".contains(c)) {
            operator = Some(word);
        } else {
            let implied = if word.starts_with(|c: char| c.is_ascii_digit()) { "=" } else { "" };
            comparisons.push(format!("{}{word}", operator.take().unwrap_or(implied)));
        }
    }
    comparisons.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_mean_what_they_do_in_npm() {
        let cases = [
            ("^1.2", "1.9.0", "2.0.0"),
            ("~2.1.0", "v2.1.5", "2.2.0"),
            ("1.2.3", "1.2.3", "1.2.4"),
            (">= 1.0 <3", "2.0.0", "3.0.0"),
            ("1.2 - 1.4", "1.4.9", "1.5.0"),
            ("1.x || 3.x", "3.1.0", "2.0.0"),
            ("*", "0.0.1", "1.0.0-beta"),
        ];
        for (range, inside, outside) in cases {
            let parsed: VersionRange = range.parse().unwrap();
            assert!(parsed.contains(inside) && !parsed.contains(outside), "{range}");
        }
        assert!("latest".parse::<VersionRange>().is_err());
    }
}

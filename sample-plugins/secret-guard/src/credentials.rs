//! Finds credentials in text, in one pass over its words.
//!
//! Issuers give their tokens a fixed prefix so that scanners can find them. A table of prefixes needs
//! no start-up work, where regular expressions would be compiled in every fresh instance.

/// A credential, described without any of its text.
pub struct Found {
    pub kind: &'static str,
    pub line: usize,
}

/// The shortest word that can be a token.
const MIN_LENGTH: usize = 20;

/// What a token is, how it starts, and the fewest characters that follow.
const TOKENS: &[(&str, &[&str], usize)] = &[
    ("an Anthropic API key", &["sk-ant-"], 32),
    ("an OpenAI API key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], 32),
    ("an API key", &["sk-"], 40),
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 36),
    ("a GitLab token", &["glpat-", "glrt-", "gldt-"], 20),
    ("a Google API key", &["AIza"], 35),
    ("a Google client secret", &["GOCSPX-"], 24),
    ("a Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], 24),
    ("a Stripe secret", &["sk_live_", "rk_live_", "whsec_"], 24),
    ("an npm token", &["npm_"], 36),
    ("a PyPI token", &["pypi-AgE"], 50),
    ("a Hugging Face token", &["hf_"], 34),
    ("a DigitalOcean token", &["dop_v1_", "doo_v1_"], 64),
    ("a Shopify token", &["shpat_", "shpss_"], 32),
    ("an age key", &["AGE-SECRET-KEY-1"], 50),
];

/// Words that mark a value as made up.
const PLACEHOLDERS: &[&str] =
    &["example", "xxxxx", "your", "placeholder", "redacted", "changeme", "password", "secret"];

/// The first credential in `text`. `own_prefixes` start the user's own kinds of token.
pub fn find(text: &str, own_prefixes: &[String]) -> Option<Found> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let bytes = text.as_bytes();
    let mut start = 0;
    while let Some(gap) = bytes[start..].iter().position(is_in_word) {
        start += gap;
        let end = start + bytes[start..].iter().take_while(|byte| is_in_word(byte)).count();
        let (word, after) = (&text[start..end], &text[end..]);
        let kind = match word {
            "-----BEGIN" => is_private_key(after).then_some("a private key"),
            _ if after.starts_with("://") => has_password(&after[3..]).then_some("a password in a URL"),
            _ if word.len() < MIN_LENGTH => None,
            _ => token(word, after, own_prefixes),
        };
        if let Some(kind) = kind {
            return Some(Found { kind, line: text[..start].matches('\n').count() + 1 });
        }
        start = end;
    }
    None
}

fn token(word: &str, after: &str, own_prefixes: &[String]) -> Option<&'static str> {
    let starts =
        |prefix: &str, least| word.strip_prefix(prefix).is_some_and(|rest| rest.len() >= least && is_random(rest));
    let is_aws_id =
        word.len() == 20 && !word.contains(char::is_lowercase) && (starts("AKIA", 16) || starts("ASIA", 16));
    if is_aws_id {
        Some("an AWS access key")
    } else if word.get(word.len() - 17..).is_some_and(|end| end.eq_ignore_ascii_case("secret_access_key")) {
        let value = after.trim_start_matches([' ', '=', ':', '"', '\'']);
        let length = base64_length(value);
        (length == 40 && is_random(&value[..length])).then_some("an AWS secret key")
    } else if own_prefixes.iter().any(|prefix| !prefix.is_empty() && starts(prefix, 12)) {
        Some("one of your own tokens")
    } else {
        let known = TOKENS.iter().find(|(_, prefixes, least)| prefixes.iter().any(|prefix| starts(prefix, *least)));
        known.map(|(kind, ..)| *kind)
    }
}

/// Whether a PEM header is that of a private key, and a key follows it.
fn is_private_key(after_begin: &str) -> bool {
    // Far enough to pass the headers of an encrypted key.
    let near = &after_begin[..after_begin.floor_char_boundary(256)];
    let Some((label, body)) = near.split_once("-----") else { return false };
    label.contains("PRIVATE KEY")
        && body.split(['\n', '\\', ' ', '\t', '"', '\'']).any(|line| base64_length(line) >= 40)
}

/// Whether what follows `://` starts `user:password@`, with a password that seems real.
fn has_password(url: &str) -> bool {
    let authority = url.split(|c: char| c.is_whitespace() || matches!(c, '/' | '"' | '\'')).next().unwrap_or_default();
    let Some((account, host)) = authority.rsplit_once('@') else { return false };
    let password = account.split_once(':').unwrap_or_default().1;
    let is_local = host.starts_with("localhost") || host.starts_with("127.");
    password.len() >= 8 && !is_local && !password.contains(['$', '{', '<', '*']) && is_random(password)
}

fn base64_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')).count()
}

/// Tells a generated value from a placeholder or a long identifier.
fn is_random(value: &str) -> bool {
    let mut seen = [false; 256];
    value.bytes().for_each(|byte| seen[usize::from(byte)] = true);
    let is_varied = seen.iter().filter(|seen| **seen).count() >= 7;
    let is_words = value.bytes().all(|byte| byte.is_ascii_lowercase() || matches!(byte, b'_' | b'-'));
    let lowered = value.to_ascii_lowercase();
    is_varied && !is_words && !PLACEHOLDERS.iter().any(|word| lowered.contains(word))
}

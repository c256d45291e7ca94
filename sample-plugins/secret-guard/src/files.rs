//! Which files hold secrets, and which files a program would show or send.

use shell_trace::path::{self, names};
use shell_trace::{Arguments, Invocation};

/// By the end of their path.
#[rustfmt::skip]
const SECRET: &[&str] = &[
    ".env", ".env.*", "*.env", ".envrc", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_*_sk", "*.key", "*.pem",
    "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.tfstate", ".netrc", ".npmrc", ".pgpass", ".pypirc",
    ".git-credentials", ".vault-token", ".ssh", ".ssh/*", ".gnupg", ".gnupg/*", ".gnupg/*/*", ".aws", ".aws/credentials",
    ".azure/*", ".kube/config", ".docker/config.json", ".cargo/credentials*", "gh/hosts.yml", "gcloud/*credentials*",
    ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", "etc/shadow", "proc/*/environ",
];

/// What those patterns catch that is meant to be seen.
#[rustfmt::skip]
const PUBLIC: &[&str] = &[
    ".env*.example", ".env*.sample", ".env*.template", ".env*.dist", ".env.defaults", "example.env", "sample.env",
    "*.pub", ".ssh/config", ".ssh/known_hosts*", ".ssh/authorized_keys", "*cert.pem", "*chain.pem", "*public*.pem",
    "ca.pem", "certs/*.pem",
];

/// Whether `path`, which may have wildcards of its own, names a secret file.
pub fn is_secret(path: &str) -> bool {
    let is_public = || !path::file_name(path).contains("key.") && PUBLIC.iter().any(|public| ends_with(path, public));
    SECRET.iter().any(|secret| ends_with(path, secret) || could_expand_to(path, secret)) && !is_public()
}

/// Whether the last names of `path` match `pattern`.
pub fn ends_with(path: &str, pattern: &str) -> bool {
    last_names_agree(path, pattern.trim_start_matches('~'), |name, pattern| path::matches(pattern, name))
}

/// Whether wildcards in `path` single out `secret`, as `.env*` and `.aws/*` do and a bare `*` does not.
fn could_expand_to(path: &str, secret: &str) -> bool {
    let is_specific = |name: &str| !name.starts_with('*') || secret.contains('/') && secret.starts_with('.');
    path.contains(['*', '?', '['])
        && last_names_agree(path, secret, |name, secret| is_specific(name) && path::matches(name, secret))
}

fn last_names_agree(path: &str, pattern: &str, agree: impl Fn(&str, &str) -> bool) -> bool {
    let mut path = names(path).rev();
    names(pattern).rev().all(|pattern| path.next().is_some_and(|name| agree(name, pattern)))
}

/// The files whose contents a program would print, copy or upload. Programs that only use a key,
/// such as `ssh -i`, have none.
pub fn read_by<'a>(run: Invocation<'a>) -> Vec<&'a str> {
    let parse = |valued| Arguments::parse(run.args, valued);
    match run.program {
        "cat" | "tac" | "nl" | "head" | "tail" | "less" | "more" | "bat" | "strings" | "xxd" | "od" | "hexdump"
        | "base64" | "base32" | "cut" | "sort" | "uniq" | "paste" | "rev" | "fold" | "column" | "diff" | "comm"
        | "tar" | "zip" | "gzip" | "7z" | "vi" | "vim" | "view" | "nano" => parse("exclude x").operands,
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => {
            let arguments = parse("e f A B C m g t regexp file glob type include exclude exclude-dir");
            let only_counts = arguments.has("q l c quiet count files-with-matches");
            if only_counts { Vec::new() } else { after_script(arguments, "e f regexp file") }
        }
        "sed" | "awk" | "gawk" | "jq" | "yq" => {
            let arguments = parse("e f v F expression file");
            if arguments.has("i in-place") { Vec::new() } else { after_script(arguments, "e f expression file") }
        }
        "cp" | "scp" | "rsync" => {
            let mut operands = parse(if run.program == "scp" { "i o P F" } else { "e rsh exclude" }).operands;
            // A copy that is as secret as its source, such as a backup of `.env`, shows nothing.
            let stays_secret = operands.pop().is_some_and(|target| !target.contains(':') && is_secret(target));
            if stays_secret { Vec::new() } else { operands }
        }
        "dd" => run.args.iter().filter_map(|arg| arg.strip_prefix("if=")).collect(),
        "curl" | "wget" => {
            const SENDS: &str = "d F T data data-binary data-urlencode form json upload-file post-file body-file";
            parse(SENDS).values(SENDS).filter_map(|value| value.rsplit(['@', '<']).next()).collect()
        }
        "git" if run.args.first().is_some_and(|subcommand| subcommand == "show") => {
            run.args.iter().filter_map(|object| Some(object.split_once(':')?.1)).collect()
        }
        _ => Vec::new(),
    }
}

/// The operands of a program whose first is a script or pattern, unless one of `options` gives that.
fn after_script<'a>(mut arguments: Arguments<'a>, options: &str) -> Vec<&'a str> {
    if !arguments.has(options) && !arguments.operands.is_empty() {
        arguments.operands.remove(0);
    }
    arguments.operands
}

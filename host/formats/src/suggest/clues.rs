//! Signs that a script reads a variable, reaches a host, uses a power or keeps files in the home folder.

use url::Url;

use super::scripts::Script;
use super::{Need, Pattern, pattern, writes};
use crate::hook::{Handler, HookDefinition};
use crate::permission::{Kind, is_local};

/// Variables that a shell or plugward sets, or that mean nothing inside a sandbox.
#[rustfmt::skip]
const NOT_THE_USERS: [&str; 27] = [
    "ARGUMENTS", "CLAUDE_ENV_FILE", "CLAUDE_PROJECT_DIR", "CLAUDE_SESSION_ID", "CLAUDE_SKILL_DIR", "EUID", "FUNCNAME",
    "HOSTNAME", "IFS", "LINENO", "OLDPWD", "OPTARG", "OPTIND", "OSTYPE", "PIPESTATUS", "PLUGIN_DATA", "PLUGIN_ROOT",
    "PPID", "PWD", "RANDOM", "REPLY", "SECONDS", "TEMP", "TMP", "TMPDIR", "UID", "USERPROFILE",
];

const SUPPLIED_PREFIXES: [&str; 5] = ["BASH", "CLAUDE_PLUGIN_", "MUSE_PLUGIN_", "TOOL_", "XDG_"];

/// Folders that many programs share, so that none of them is one plugin's to ask for.
#[rustfmt::skip]
const SHARED_FOLDERS: [&str; 13] = [
    ".afk", ".agents", ".cache", ".claude", ".claude/projects", ".codex", ".codex/sessions", ".config", ".gemini",
    ".local", ".local/share", ".local/state", "Library",
];

pub(super) fn variables(script: &Script) -> Vec<Need> {
    let code = script.code.as_str();
    let mut names: Vec<&str> =
        pattern!(r#"\b(?:env\.|(?:env|environ|ENV)\[["']|(?:environ\.get|getenv)\(\s*["'])([A-Z][A-Z0-9_]+)\b"#)
            .found(code)
            .collect();
    if script.is_shell {
        let assigned: Vec<&str> =
            pattern!(r"(?:^|[\s;(])([A-Z][A-Z0-9_]+)\+?=|\b(?:for|read(?: -\w+)*) ([A-Z][A-Z0-9_]+)")
                .found(code)
                .collect();
        // `NAME=${NAME:-default}` sets a variable, but reads the user's first.
        let is_inherited = |name: &&str| !assigned.contains(name) || code.contains(&format!("${{{name}:-"));
        names.extend(pattern!(r"\$\{?([A-Z][A-Z0-9_]+)\b").found(code).filter(is_inherited));
    }
    names
        .retain(|name| !NOT_THE_USERS.contains(name) && !SUPPLIED_PREFIXES.iter().any(|start| name.starts_with(start)));
    names.into_iter().map(|name| Need { kind: Kind::Env, target: name.into(), loss: "would find it unset" }).collect()
}

pub(super) fn hosts(script: &Script) -> Vec<Need> {
    let code = script.code.as_str();
    let need = |host: &str, loss| Need { kind: Kind::Net, target: host.into(), loss };
    let mut needs = Vec::new();
    let connects = if script.is_shell {
        pattern!(r"\b(?:curl|wget|urlopen)\b|\bfetch\(|\bgit\+https:")
    } else {
        pattern!(r#"\b(?:fetch|urlopen|axios\S*|https?\.(?:get|request)|(?:requests|httpx)\.\w+)\(|["']curl\b"#)
    };
    if connects.is_in(code) {
        // An address in the middle of a sentence is advice to the reader.
        let addresses = if script.is_shell {
            pattern!(r"\bhttps?://([\w.-]+(?::\d+)?)")
        } else {
            pattern!(r#"["'`]https?://([\w.-]+(?::\d+)?)|\bhost(?:name)?: *["']([\w-]+\.[\w.-]+)["']"#)
        };
        needs.extend(addresses.found(code).map(|host| need(host, "could not reach it")));
    }
    const DOWNLOADS: &str = "could not download the packages that it runs";
    // Outside a shell, only a list of arguments shows that a program is run and not just spoken of.
    let runs = |in_shell: Pattern, in_list: Pattern| if script.is_shell { in_shell } else { in_list }.is_in(code);
    if runs(
        pattern!(r"\b(?:npx|bunx|pnpm dlx|npm (?:ci|exec|install)|bun (?:install|run))\b"),
        pattern!(r#"[\[(]["']npx["'],"#),
    ) {
        needs.push(need("*.npmjs.org", DOWNLOADS));
    }
    if runs(
        pattern!(r"\b(?:uvx|uv run|pipx run|pip3? install)\b"),
        pattern!(r#"[\[(]["']uvx?["'],|["']pip["'], *["']install"#),
    ) {
        needs.extend(["pypi.org", "*.pythonhosted.org"].map(|host| need(host, DOWNLOADS)));
    }
    needs
}

/// The hosts that a hook's `http` handlers post to.
pub(super) fn addressees(hook: &HookDefinition) -> Vec<Need> {
    let host = |handler: &Handler| {
        let Handler::Http { url, .. } = handler else { return None };
        let url = Url::parse(url).ok()?;
        let port = url
            .port()
            .or(url.port_or_known_default().filter(|_| url.host().is_some_and(|it| is_local(&it.to_owned()))));
        Some(format!("{}{}", url.host_str()?, port.map(|port| format!(":{port}")).unwrap_or_default()))
    };
    hook.handlers()
        .filter_map(host)
        .map(|target| Need { kind: Kind::Net, target, loss: "could not reach it" })
        .collect()
}

pub(super) fn powers(script: &Script) -> Vec<Need> {
    let signs = [
        (pattern!(r"\bupdatedInput\b"), "rewrite", "could not change a tool call, so you would be asked instead"),
        (pattern!(r"\bCLAUDE_ENV_FILE\b"), "rewrite", "could not set variables in the agent's shell"),
        (
            pattern!(r#"(?:[dD]ecision|behavior)\W[^\n]{0,40}["'](?:allow|approve)\\?["']"#),
            "allow",
            "could not spare you the agent's own prompts",
        ),
    ];
    let shown = signs.into_iter().filter(|(sign, ..)| sign.is_in(&script.code));
    shown.map(|(_, power, loss)| Need { kind: Kind::Power, target: power.into(), loss }).collect()
}

pub(super) fn home_paths(script: &Script) -> Vec<Need> {
    let mut paths: Vec<String> = if script.is_shell {
        pattern!(r#"(?:\$HOME|\$\{HOME\}|[\s=>]~)"?/([\w./-]+)"#).found(&script.code).map(Into::into).collect()
    } else {
        let whole = pattern!(r#"(?:expanduser\(\s*["']~|(?:HOME|homedir\(\))\})/([\w./-]+)"#).found(&script.code);
        // As in `join(HOME, '.claude', 'logs')` and `Path.home() / ".claude" / "logs"`.
        let joined = pattern!(
            r#"(?:\b(?:HOME|home|homeDir|homedir)\b(?:\(\))?(?: \|\| [^,\n]+)?|expanduser\(["']~["']\))"#,
            r#"((?:\s*[,/]\s*["'][\w./-]+["'])+)"#,
        );
        let pieces = |list| pattern!(r#"["']([^"']+)["']"#).found(list).collect::<Vec<_>>().join("/");
        whole.map(Into::into).chain(joined.found(&script.code).map(pieces)).collect()
    };
    paths.iter_mut().for_each(|path| *path = path.trim_matches('/').trim_end_matches(['.', '-', '_']).into());
    paths.retain(|path| !path.is_empty() && !SHARED_FOLDERS.contains(&path.as_str()));
    let is_writer = writes::anything(script);
    let need = |path: String| {
        // Markdown in the home folder is often the agent's standing instructions.
        let (kind, loss) = if is_writer && !path.ends_with(".md") {
            (Kind::Write, "would get a private copy, which nothing else sees")
        } else {
            (Kind::Read, "would not find it")
        };
        Need { kind, target: format!("~/{path}"), loss }
    };
    paths.into_iter().map(need).collect()
}

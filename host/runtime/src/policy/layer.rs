//! One file of a policy, checked: every entry has a form that can match, and none is open to abuse.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::dialect::Dialect;
use plugward_formats::options::Options;
use plugward_formats::package;
use plugward_formats::permission::{Kind, Permission, Right};
use plugward_formats::policy::{Document, Lined, List, Mode};
use plugward_formats::tool::{ToolList, ToolRule, misspelt_tool};
use plugward_sandbox::grant::{Bound, Ceiling};

use super::place;
use crate::Digest;
use crate::distribution::Signer;

/// How many digits of a digest a listing shows.
const SHORT_DIGEST: usize = 12;

#[derive(Debug)]
pub(super) struct Layer {
    pub path: PathBuf,
    pub document: Document,
    pub ceiling: Ceiling,
    /// Of its text.
    pub digest: Digest,
}

impl Layer {
    pub fn parse(yaml: &str, path: &Path) -> Result<Self, Diagnostic> {
        let (document, digest) = (Document::parse(yaml, path)?, Digest::of(yaml));
        let layer = Self { path: path.into(), document, ceiling: Ceiling::default(), digest };
        layer.check_entries()?;
        Ok(Self { ceiling: layer.read_ceiling()?, ..layer })
    }

    pub fn is_enforced(&self) -> bool {
        self.document.mode.value() != Some(&Mode::Report)
    }

    /// A relative path starts at the file that has it.
    pub fn hook_file(&self) -> Option<(PathBuf, Dialect)> {
        Some((self.path.parent()?.join(self.document.managed_hooks_path.value()?), Dialect::Native))
    }

    fn check_entries(&self) -> Result<(), Diagnostic> {
        let it = &self.document;
        for places in [&it.allowed_sources, &it.allowed_marketplaces] {
            self.read_each(places, check_place)?;
        }
        for signers in [&it.allowed_signers, &it.trusted_signers] {
            self.read_each(signers, str::parse::<Signer>)?;
        }
        self.read_each(&it.allowed_mcp_servers, check_server)?;
        self.read_each(&it.banned_plugins, |plugin| check_plugin(plugin, true))?;
        let limits_origins =
            [&it.allowed_sources, &it.allowed_marketplaces, &it.allowed_signers].iter().any(|list| list.0.is_some());
        for plugins in [&it.required_plugins, &it.preapproved_plugins] {
            self.read_each(plugins, |plugin| check_plugin(plugin, limits_origins))?;
        }
        self.read_each(&it.allowed_skill_scripts, |skill| {
            skill.split_once(':').map_or(Ok(()), |(plugin, _)| check_plugin(plugin, limits_origins))
        })?;
        for Lined { value, line } in it.tool_rules.entries() {
            check_condition(&value.condition).map_err(|cause| Diagnostic::error(&self.path, cause).at_line(*line))?;
        }
        Ok(())
    }

    fn read_ceiling(&self) -> Result<Ceiling, Diagnostic> {
        let Document { ceiling: written, limits, allow_unconfined, wasm_only, .. } = &self.document;
        let rights = |kind, list| self.read_each(list, |target| right(kind, target));
        let (read, write) = (rights(Kind::Read, &written.read)?, rights(Kind::Write, &written.write)?);
        // What can be written can be read, if only by moving it. So each of the two limits the other.
        let (write_list, write) = match written.write.0 {
            Some(_) => (&written.write, write),
            None => (&written.read, rights(Kind::Write, &written.read)?),
        };
        let mut bounds = vec![
            (Kind::Read, written.read.line(), [read, write.clone()].concat()),
            (Kind::Write, write_list.line(), write),
        ];
        for (kind, list) in [(Kind::Net, &written.net), (Kind::Env, &written.env), (Kind::Power, &written.powers)] {
            bounds.push((kind, list.line(), rights(kind, list)?));
        }
        // A part with no sandbox would be past all of these.
        let implied = bounds.iter().map(|bound| bound.1).chain([limits.memory_mib.line(), limits.processes.line()]);
        let confining = match allow_unconfined.value() {
            Some(_) => allow_unconfined.line_if(|allowed| !allowed),
            None => implied.flatten().min().or(wasm_only.line_if(|only| *only)),
        };
        bounds.push((Kind::Unconfined, confining, Vec::new()));

        let bound = |(kind, line, most): (_, Option<_>, _)| Some(Bound { kind, most, rule: place(&self.path, line?) });
        Ok(Ceiling {
            bounds: bounds.into_iter().filter_map(bound).collect(),
            hook_time: limits.hook_seconds.value().map(|it| Duration::from_secs(it.get().into())),
            memory: limits.memory_mib.value().map(|it| u64::from(it.get()) << 20),
            processes: limits.processes.value().map(|it| it.get() as usize),
        })
    }

    fn read_each<T, E: Display>(&self, list: &List, read: impl Fn(&str) -> Result<T, E>) -> Result<Vec<T>, Diagnostic> {
        let read_one = |Lined { value, line }: &Lined<String>| {
            read(value).map_err(|cause| Diagnostic::error(&self.path, cause).at_line(*line))
        };
        list.entries().map(read_one).collect()
    }
}

fn right(kind: Kind, target: &str) -> anyhow::Result<Right> {
    let right = Permission::new(kind, target)?.resolve(&Options::default())?;
    right.ok_or_else(|| anyhow::anyhow!("a ceiling cannot use a plugin's option, which its user sets"))
}

fn check_place(place: &str) -> Result<(), String> {
    match (place.starts_with('/') || place.contains(':')) && !place.contains('*') {
        true => Ok(()),
        false => {
            Err(format!("`{place}` is no place; write a whole URL or an absolute path, which covers all below it"))
        }
    }
}

fn check_server(server: &str) -> Result<(), String> {
    match shlex::split(server) {
        Some(words) if words.len() > 1 || words.first().is_some_and(|word| !word.contains('*')) => Ok(()),
        _ => Err(format!("`{server}` is no server; write a URL, which covers all below it, or a whole command line")),
    }
}

fn check_plugin(plugin: &str, may_be_named: bool) -> Result<(), String> {
    // Listings show the start of a digest, which would pass for a name that no plugin has.
    if plugin.len() >= SHORT_DIGEST && plugin.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(format!("`{plugin}` is part of a digest; write all of it, as `plugward plugin list --json` does"));
    }
    if !package::is_name(plugin) {
        return plugin.parse::<Digest>().map(drop).map_err(|cause| format!("{cause}, or a plugin's name"));
    }
    may_be_named.then_some(()).ok_or_else(|| {
        format!(
            "anyone can name a plugin `{plugin}`, so a name counts only in a file that sets `allowed_sources`, \
             `allowed_marketplaces` or `allowed_signers`"
        )
    })
}

/// The set of tools is open, so only the likely slips can be told from a tool that is yet to come.
fn check_condition(condition: &ToolRule) -> Result<(), String> {
    let written = condition.to_string();
    let fix = match (condition.tool(), misspelt_tool(condition.tool())) {
        (_, Some(meant)) => format!("write `{meant}`"),
        (tool, _) if tool.starts_with("mcp") && !tool.starts_with("mcp__") && !tool.starts_with("mcp*") => {
            "write `mcp__SERVER__TOOL`, with two underscores each time".into()
        }
        ("WebFetch", _) if written.contains('/') => "write `WebFetch(domain:HOST)`".into(),
        _ if written.parse::<ToolList>().is_ok_and(|list| list.0.len() > 1) => "write a rule for each".into(),
        _ if written.ends_with("()") => "leave out the brackets for all of the tool's calls".into(),
        ("Bash", _) if written.contains(['–', '—', '‘', '’', '“', '”']) => {
            "write plain hyphens and quotes".into()
        }
        _ => return Ok(()),
    };
    Err(format!("`{condition}` would match no call; {fix}"))
}

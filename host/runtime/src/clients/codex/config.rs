//! Edits of Codex's `config.toml` that leave the user's own lines as they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plugward_formats::diagnostic::Diagnostic;
use plugward_formats::hook::is_gating;
use plugward_formats::text;
use serde_json::{Value, json};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, value};

use crate::Digest;
use crate::clients::HOOK_TIMEOUT_SECONDS;
use crate::clients::connection::Launcher;
use crate::clients::files::Edit;
use crate::clients::offer::{Offer, SERVE};

pub(super) const FILE: &str = "config.toml";

/// Codex allows no more on these events, and warns at every start of a hook that asks for it.
const BRIEF_EVENTS: ([&str; 2], u64) = (["Interrupt", "SessionEnd"], 3);

/// Marks a server that is kept only so that the user's rules for it are there when it comes back.
const PAUSED: &str = " # until plugward offers it again";

pub(super) struct Config {
    path: PathBuf,
    document: DocumentMut,
    has_crlf: bool,
    details: Vec<String>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let text = if path.exists() { text::read(&path)? } else { String::new() };
        let document = text.parse().map_err(|error| Diagnostic::error(&path, error))?;
        Ok(Self { path, document, has_crlf: text.contains("\r\n"), details: Vec::new() })
    }

    pub fn into_edit(self) -> Edit {
        let text = self.document.to_string();
        let text = if self.has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
        Edit { path: self.path, text, details: self.details }
    }

    fn entries(&self, keys: &[&str]) -> impl Iterator<Item = (&str, &Item)> + use<'_> {
        let table = keys.iter().try_fold(self.document.as_item(), |item, key| item.get(key));
        table.and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter)
    }

    fn is_off(&self, feature: &str) -> bool {
        self.entries(&["features"]).any(|(name, switch)| name == feature && switch.as_bool() == Some(false))
    }

    /// Each plugin's id, and whether it is on.
    pub fn plugins(&self) -> Vec<(String, bool)> {
        let is_on = |plugin| !self.is_off("plugins") && is_enabled(plugin);
        self.entries(&["plugins"]).map(|(id, plugin)| (id.to_owned(), is_on(plugin))).collect()
    }

    pub fn switch_plugin(&mut self, id: &str, is_on: bool) {
        let plugin = self.document.get_mut("plugins").and_then(|plugins| plugins.as_table_like_mut()?.get_mut(id));
        if let Some(plugin) = plugin.filter(|plugin| plugin.is_table_like()) {
            let decor = plugin.get("enabled").and_then(Item::as_value).map(|old| old.decor().clone());
            let mut switch = toml_edit::Value::from(is_on);
            *switch.decor_mut() = decor.unwrap_or_default();
            plugin["enabled"] = switch.into();
            self.details.push(format!("{} {id}", if is_on { '+' } else { '-' }));
        }
    }

    pub fn trusts_hooks_of(&self, id: &str) -> bool {
        let mut states =
            self.entries(&["hooks", "state"]).filter(|(key, _)| key.starts_with(&format!("{id}:"))).peekable();
        states.peek().is_some() && states.all(|(_, state)| state.get("trusted_hash").is_some() && is_enabled(state))
    }

    pub fn disables_a_skill_in(&self, folder: &Path) -> bool {
        let rules = (0..).map_while(|at| self.document.get("skills")?.get("config")?.get(at));
        let mut paths = rules.filter(|rule| !is_enabled(rule)).filter_map(|rule| rule.get("path")?.as_str());
        paths.any(|path| Path::new(path).starts_with(folder))
    }

    pub fn users_servers(&self) -> Vec<String> {
        self.entries(&["mcp_servers"])
            .filter(|(_, server)| !is_own_server(server))
            .map(|(name, _)| name.into())
            .collect()
    }

    /// The user's hooks, in the shape of `hooks.json`.
    pub fn users_hooks(&self) -> Value {
        let of_event = |(event, groups): (&str, &Item)| {
            let groups = groups.as_array_of_tables().into_iter().flatten().filter(|group| !is_own_group(group));
            let handlers: Vec<_> = groups.flat_map(commands).map(|command| json!({"command": command})).collect();
            (event.to_owned(), json!([{"hooks": handlers}]))
        };
        self.entries(&["hooks"]).map(of_event).collect()
    }

    pub fn obstacles(&self) -> Vec<String> {
        let is_switched_off = self.entries(&["hooks"]).any(|(event, groups)| {
            let place = groups.as_array_of_tables().and_then(|groups| groups.iter().position(is_own_group));
            let key = place.map(|place| self.trust_key(event, place) + "0");
            self.entries(&["hooks", "state"]).any(|(known, state)| Some(known) == key.as_deref() && !is_enabled(state))
        });
        let feature = self.is_off("hooks").then(|| format!("remove `hooks = false` from {}", self.path.display()));
        feature
            .into_iter()
            .chain(is_switched_off.then(|| "switch plugward's hooks on with /hooks in Codex".into()))
            .collect()
    }

    /// The start of the keys under which Codex records trust in a group's handlers.
    fn trust_key(&self, event: &str, group: usize) -> String {
        format!("{}:{}:{group}:", self.path.display(), snake_case(event))
    }

    /// Leaves plugward with one hook on each of `events`, and no other.
    pub fn set_hooks(&mut self, events: &[&str], command: &str) -> Result<()> {
        let has_own = |groups: &Item| groups.as_array_of_tables().is_some_and(|groups| groups.iter().any(is_own_group));
        let stale = self.entries(&["hooks"]).filter(|(event, groups)| has_own(groups) && !events.contains(event));
        for event in stale.map(|(event, _)| event.to_owned()).collect::<Vec<_>>() {
            self.remove_hook(&event)?;
        }
        events.iter().try_for_each(|event| self.set_hook(event, command))?;
        self.prune(&["hooks"], "state")?;
        self.prune(&[], "hooks")
    }

    /// Codex skips a hook that is not trusted, without a word. Connecting is the user's consent to this one.
    fn set_hook(&mut self, event: &str, command: &str) -> Result<()> {
        let timeout = if BRIEF_EVENTS.0.contains(&event) { BRIEF_EVENTS.1 } else { HOOK_TIMEOUT_SECONDS };
        let mut handler = InlineTable::from_iter([("type", "command"), ("command", command)]);
        handler.insert("timeout", (timeout as i64).into());
        let mut hashed = json!({"async": false, "command": command, "timeout": timeout, "type": "command"});
        if is_gating(event) {
            handler.insert("onFailure", "block".into());
            hashed["onFailure"] = "block".into();
            hashed.sort_all_objects();
        }
        let hash = format!(
            "sha256:{}",
            Digest::of(json!({"event_name": snake_case(event), "hooks": [hashed]}).to_string()).hex()
        );

        let groups = self.groups(event)?;
        let place = groups.iter().position(is_own_group).unwrap_or(groups.len());
        if place == groups.len() {
            groups.push(Table::new());
        }
        let group = groups.get_mut(place).expect("it was found or added");
        let is_new = set(group, "hooks", Array::from_iter([handler]).into());
        let key = self.trust_key(event, place) + "0";
        if set(self.table(&["hooks", "state", &key])?, "trusted_hash", hash.into()) | is_new {
            self.details.push(format!("+ a trusted hook on {event}"));
        }
        Ok(())
    }

    /// Trust goes by a hook's place, so it must move up with the user's hooks that follow.
    fn remove_hook(&mut self, event: &str) -> Result<()> {
        let groups = self.groups(event)?;
        let (place, count) = (groups.iter().position(is_own_group).expect("the caller found it"), groups.len());
        groups.remove(place);
        if count == 1 {
            self.table(&["hooks"])?.remove(event);
        }
        let keys: Vec<_> = (place..count).map(|group| self.trust_key(event, group)).collect();
        let state = self.table(&["hooks", "state"])?;
        state.retain(|key, _| !key.starts_with(&keys[0]));
        for pair in keys.windows(2) {
            let handlers: Vec<_> =
                state.iter().filter_map(|(key, _)| key.strip_prefix(&pair[1]).map(str::to_owned)).collect();
            for handler in handlers {
                let trust = state.remove(&format!("{}{handler}", pair[1])).unwrap_or_default();
                state.insert(&format!("{}{handler}", pair[0]), trust);
            }
        }
        self.details.push(format!("- the hook on {event}"));
        Ok(())
    }

    /// Sets only how each server starts, since Codex keeps the user's rules for it in the same table.
    pub fn set_servers(&mut self, offer: Option<&Offer>, launcher: &Launcher) -> Result<()> {
        let own = offer.map(|_| ("plugward".to_owned(), None, vec!["--only", "wasm,skills", "--max-name", "96"]));
        let proxied = offer.into_iter().flat_map(Offer::servers_in_one_list);
        let proxied = proxied.map(|(name, server)| (name, Some(server), vec!["--server", &*server.full_name]));
        let theirs = self.users_servers();
        let wanted: Vec<_> = own.into_iter().chain(proxied).filter(|(name, ..)| !theirs.contains(name)).collect();

        let stale = self
            .entries(&["mcp_servers"])
            .filter(|(name, server)| is_own_server(server) && !wanted.iter().any(|it| it.0 == *name));
        for name in stale.map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
            let table = self.table(&["mcp_servers", &name])?;
            let has_rules = table.iter().any(|(key, _)| !["args", "command", "env", "env_vars"].contains(&key));
            if offer.is_none() || !has_rules {
                self.table(&["mcp_servers"])?.remove(&name);
            } else if table.get("enabled").and_then(Item::as_bool) != Some(false) {
                table["enabled"] = value(toml_edit::Value::from(false).decorated(" ", PAUSED));
            } else {
                continue;
            }
            self.details.push(format!("- the MCP server {name}"));
        }
        for (name, server, flags) in wanted {
            let rules = server.and_then(|server| self.rules_for(server.plugin.as_deref()?, &server.name));
            let variables = offer.into_iter().flat_map(|offer| &offer.variables);
            let table = self.table(&["mcp_servers", &name])?;
            let is_new = table.is_empty();
            let is_paused = table.get("enabled").is_some_and(|switch| switch.to_string().ends_with(PAUSED));
            let changed = [
                is_paused && table.remove("enabled").is_some(),
                set(table, "command", launcher.program.to_string_lossy().as_ref().into()),
                set(table, "args", Array::from_iter(SERVE.into_iter().chain(flags)).into()),
                set(table, "env", InlineTable::from_iter(launcher.variables.clone()).into()),
                set(table, "env_vars", Array::from_iter(variables).into()),
            ];
            table.extend(rules.into_iter().flatten().filter(|_| is_new));
            self.details.extend(changed.contains(&true).then(|| format!("+ the MCP server {name}")));
        }
        self.prune(&[], "mcp_servers")
    }

    /// What the user forbade or allowed a server while Codex ran its plugin.
    fn rules_for(&self, plugin: &str, server: &str) -> Option<InlineTable> {
        let mut namesakes = self.entries(&["plugins"]).filter(|(id, _)| id.split('@').next() == Some(plugin));
        namesakes.find_map(|(_, plugin)| {
            plugin.get("mcp_servers")?.get(server)?.clone().into_value().ok()?.as_inline_table().cloned()
        })
    }

    /// The table at `keys`, made if need be. Only one that holds values gets a header.
    fn table(&mut self, keys: &[&str]) -> Result<&mut Table> {
        keys.iter().try_fold(self.document.as_table_mut(), |parent, key| {
            let mut blank = Table::new();
            blank.set_implicit(true);
            let item = parent.entry(key).or_insert(blank.into());
            if let Some(inline) = item.as_inline_table() {
                *item = inline.clone().into_table().into();
            }
            item.as_table_mut().with_context(|| format!("{}: `{key}` must be a table", self.path.display()))
        })
    }

    fn groups(&mut self, event: &str) -> Result<&mut ArrayOfTables> {
        let malformed = format!("{}: `hooks.{event}` must be a list of tables", self.path.display());
        let item = self.table(&["hooks"])?.entry(event).or_insert(ArrayOfTables::new().into());
        if item.as_array().is_some_and(Array::is_empty) {
            *item = ArrayOfTables::new().into();
        }
        *item = std::mem::take(item).into_array_of_tables().map_or_else(|other| other, Item::from);
        item.as_array_of_tables_mut().context(malformed)
    }

    /// Removes a table that has no header and now holds nothing.
    fn prune(&mut self, parents: &[&str], key: &str) -> Result<()> {
        if self
            .entries(parents)
            .any(|(name, item)| name == key && item.as_table().is_some_and(|it| it.is_implicit() && it.is_empty()))
        {
            self.table(parents)?.remove(key);
        }
        Ok(())
    }
}

/// Returns whether that changed anything.
fn set(table: &mut Table, key: &str, new: toml_edit::Value) -> bool {
    let differs = table.get(key).is_none_or(|old| old.to_string().trim() != new.to_string().trim());
    if differs {
        table[key] = value(new);
    }
    differs
}

fn is_enabled(item: &Item) -> bool {
    item.get("enabled").and_then(Item::as_bool) != Some(false)
}

fn commands(group: &Table) -> impl Iterator<Item = &str> {
    (0..).map_while(|at| group.get("hooks")?.get(at)).filter_map(|handler| handler.get("command")?.as_str())
}

fn is_own_group(group: &Table) -> bool {
    matches!(commands(group).collect::<Vec<_>>()[..], [only] if only.contains("plugward-hook") && only.ends_with(" --client codex"))
}

fn is_own_server(server: &Item) -> bool {
    let arguments = server.get("args").and_then(Item::as_array).into_iter().flatten();
    arguments.take(SERVE.len()).filter_map(|argument| argument.as_str()).eq(SERVE)
}

fn snake_case(event: &str) -> String {
    let gap = |(at, c): (usize, char)| {
        (at > 0 && c.is_ascii_uppercase()).then_some('_').into_iter().chain([c.to_ascii_lowercase()])
    };
    event.char_indices().flat_map(gap).collect()
}

//! Finds a plugin's parts: where its manifest points, and where its dialect looks by convention.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Package;
use super::manifest::{AFK_SERVERS, Manifest, OneOrMany, inside};
use crate::diagnostic::Diagnostic;
use crate::dialect::Dialect;
use crate::hook::{self, HookReader};
use crate::{skill, text};

/// Where people put a part by mistake, and where it belongs.
const MISPLACED: [(&str, &str); 8] = [
    ("hooks.json", "hooks/hooks.json"),
    ("mcp.json", ".mcp.json"),
    (".claude-plugin/.mcp.json", ".mcp.json"),
    (".claude-plugin/agents", "agents"),
    (".claude-plugin/commands", "commands"),
    (".claude-plugin/hooks", "hooks"),
    (".claude-plugin/hooks.json", "hooks/hooks.json"),
    (".claude-plugin/skills", "skills"),
];

pub(super) fn discover(package: &mut Package, manifest: &Manifest) {
    let mut folder = Folder { root: &package.root, manifest, used: Vec::new(), diagnostics: &mut package.diagnostics };
    let (hook_blocks, server_blocks);
    if let Some(listed) = manifest.capabilities.as_ref().filter(|_| manifest.dialect == Dialect::Muse) {
        package.skill_paths = folder.paths(&[], &listed.skill_paths());
        package.command_paths = folder.paths(&[], &listed.command_paths());
        package.agent_paths = folder.paths(&[], &listed.agent_paths());
        hook_blocks = vec![(manifest.path.clone(), listed.hook_block())];
        server_blocks = vec![(manifest.path.clone(), listed.server_block())];
    } else {
        package.skill_paths = folder.skills();
        package.command_paths = folder.replacing("commands", &manifest.commands);
        package.agent_paths = folder.replacing("agents", &manifest.agents);
        let hook_files: &[&str] = match manifest.dialect {
            Dialect::Codex if manifest.hooks.is_some() => &[],
            Dialect::Codex => &["hooks/hooks.json", "hooks.json"],
            _ => &["hooks/hooks.json"],
        };
        let server_files: &[&str] = match manifest.dialect {
            Dialect::Codex if manifest.mcp_servers.is_some() => &[],
            Dialect::AgentPlugins => &["mcp.json"],
            _ => &[".mcp.json", AFK_SERVERS],
        };
        hook_blocks = folder.blocks(hook_files, OneOrMany::items(&manifest.hooks));
        server_blocks = folder.blocks(server_files, OneOrMany::items(&manifest.mcp_servers));
    }
    let misplaced = folder.misplaced();

    for path in &mut package.skill_paths {
        if path.ends_with("SKILL.md") {
            path.pop();
        }
    }
    let mut reader = HookReader::new("hook", &mut package.diagnostics);
    for (path, block) in &hook_blocks {
        reader.read(block.get("hooks").unwrap_or(block), path, manifest.dialect);
    }
    package.hooks = reader.finish();
    for definition in &mut package.hooks {
        definition.anchor_in(&package.root);
        package.diagnostics.extend(hook::lint(definition, &package.root));
    }
    for (path, block) in &server_blocks {
        package.add_servers(block, path, manifest.dialect);
    }
    // Such a file alone does not make a folder a plugin.
    if manifest.path.ends_with("plugin.json") || package.has_content() {
        package.diagnostics.extend(misplaced);
    }
}

struct Folder<'a> {
    root: &'a Path,
    manifest: &'a Manifest,
    /// Every path that has been found to hold a part.
    used: Vec<PathBuf>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Folder<'_> {
    fn skills(&mut self) -> Vec<PathBuf> {
        let usual = if self.manifest.lists_every_skill { &[][..] } else { &["skills"] };
        let paths = self.paths(usual, OneOrMany::items(&self.manifest.skills));
        if paths.is_empty() && skill::file_in(self.root).is_some() { vec![PathBuf::new()] } else { paths }
    }

    /// The paths that the manifest gives, or else the usual folder.
    fn replacing(&mut self, usual: &str, declared: &Option<OneOrMany<PathBuf>>) -> Vec<PathBuf> {
        let usual = if declared.is_some() { &[][..] } else { &[usual] };
        self.paths(usual, OneOrMany::items(declared))
    }

    /// The JSON of each file and inline block, with the file that it came from.
    fn blocks(&mut self, usual: &[&str], declared: &[Value]) -> Vec<(PathBuf, Value)> {
        let files: Vec<PathBuf> = declared.iter().filter_map(Value::as_str).map(PathBuf::from).collect();
        let mut blocks = Vec::new();
        for file in self.paths(usual, &files) {
            let path = self.root.join(file);
            match text::read_json(&path) {
                Ok(block) => blocks.push((path, block)),
                Err(problem) => self.diagnostics.push(problem),
            }
        }
        let inline = declared.iter().filter(|block| !block.is_string());
        blocks.extend(inline.map(|block| (self.manifest.path.clone(), block.clone())));
        blocks
    }

    /// Those of the usual and the declared paths that can be used, each once.
    fn paths(&mut self, usual: &[&str], declared: &[PathBuf]) -> Vec<PathBuf> {
        let present = usual.iter().map(Path::new).filter(|path| self.root.join(path).exists());
        let mut paths = Vec::new();
        for written in present.chain(declared.iter().map(PathBuf::as_path)) {
            match self.locate(written) {
                Ok(path) if paths.contains(&path) => {}
                Ok(path) => paths.push(path),
                Err(problem) => self.diagnostics.push(problem),
            }
        }
        self.used.extend_from_slice(&paths);
        paths
    }

    fn misplaced(&self) -> Vec<Diagnostic> {
        let is_for_codex = |path: &str| path == "hooks.json" && self.root.join(".codex-plugin").is_dir();
        let is_unread = |path: &str| !self.used.iter().any(|used| used.starts_with(path)) && !is_for_codex(path);
        let warn = |(path, place)| {
            Diagnostic::warning(self.root.join(path), "is not read here, so it has no effect")
                .with_fix(format!("move it to the plugin's `{place}`, or name it in the manifest"))
        };
        MISPLACED.into_iter().filter(|(path, _)| self.root.join(path).exists() && is_unread(path)).map(warn).collect()
    }

    fn locate(&self, written: &Path) -> Result<PathBuf, Diagnostic> {
        let (manifest, shown) = (&self.manifest.path, written.display());
        let path = inside(written).ok_or_else(|| {
            Diagnostic::error(manifest, format!("`{shown}` is outside the plugin"))
                .with_fix("give a relative path without `..`")
        })?;
        if !self.root.join(&path).exists() {
            let fix = "correct the path, with `/` between its parts, or remove it";
            return Err(Diagnostic::warning(manifest, format!("`{shown}` does not exist")).with_fix(fix));
        }
        Ok(path)
    }
}

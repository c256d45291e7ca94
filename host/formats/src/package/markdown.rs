//! A plugin's skills, commands and agents, and what in them runs.
//!
//! These read the Markdown each time that they are called, so that loading a plugin for its hooks reads none.

use std::collections::HashSet;
use std::fs;

use super::{Package, Part};
use crate::agent::{self, Agent};
use crate::diagnostic::Diagnostic;
use crate::markdown::Found;
use crate::skill::{self, Convention, Instructions, Skill};
use crate::template;

impl Package {
    /// Its skills, then its commands.
    pub fn skills(&self) -> Found<Skill> {
        let skills = self.skill_paths.iter().flat_map(|relative| {
            let folder = self.root.join(relative);
            let name = relative.file_name().map_or(self.name.as_str().into(), |name| name.to_string_lossy());
            match skill::file_in(&folder) {
                Some(file) => vec![Skill::read(file, &name, Convention::Plugin)],
                None => skill::find_skills(&folder, Convention::Plugin),
            }
        });
        let commands = self.command_paths.iter().flat_map(|relative| skill::find_commands(&self.root.join(relative)));
        // A manifest may list a skill beside the folder that holds it. Two skills of one name would share a review.
        let (mut paths, mut ids) = (HashSet::new(), HashSet::new());
        let mut found: Found<Skill> = skills.chain(commands).collect();
        found.retain(|found| paths.insert(found.as_ref().map_or_else(|it| it.path.clone(), |it| it.path.clone())));
        for skill in found.iter_mut().flatten() {
            while !ids.insert(skill.part_id("")) {
                let group = skill.path.ancestors().nth(skill.name.split(':').count() + 1).and_then(|it| it.file_name());
                skill.name = format!("{}:{}", group.unwrap_or_default().to_string_lossy(), skill.name);
            }
        }
        found
    }

    /// Its agents. Of two with one name, the first counts.
    pub fn agents(&self) -> Found<Agent> {
        let mut found: Found<Agent> =
            self.agent_paths.iter().flat_map(|relative| agent::find_agents(&self.root.join(relative))).collect();
        let mut names = HashSet::new();
        for slot in &mut found {
            if let Ok(Agent { name, path: Some(path), .. }) = slot
                && !names.insert(name.clone())
            {
                let problem = Diagnostic::warning(&*path, format!("is skipped, as another agent is named `{name}`"));
                *slot = Err(problem.with_fix("rename one of them"));
            }
        }
        found
    }

    pub(super) fn markdown_parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        for skill in self.skills().iter().flatten() {
            parts.extend(skill.load().iter().flat_map(|instructions| skill_parts(skill, instructions)));
        }
        let hooks = self.agents().into_iter().flatten().flat_map(|agent| agent.hook_definitions(&mut Vec::new()));
        parts.extend(hooks.map(|hook| Part::of_hook(&hook)));
        parts
    }
}

fn skill_parts(skill: &Skill, instructions: &Instructions) -> Vec<Part> {
    let part = |what, summary: String| Part {
        id: skill.part_id(what),
        definition: summary.clone(),
        summary,
        is_command: what != skill::TOOLS,
    };
    let mut parts = Vec::new();
    let commands: Vec<_> = template::shell_commands(&instructions.body).into_iter().map(|it| it.text).collect();
    if !commands.is_empty() {
        parts.push(part(skill::SHELL, format!("when used, runs: {}", commands.join("\n"))));
    }
    if !instructions.preapproved.0.is_empty() {
        parts.push(part(
            skill::TOOLS,
            format!("when used, asks to skip your approval of: {}", instructions.preapproved),
        ));
    }
    if let Some(Ok(entries)) = skill.scripts_folder().map(fs::read_dir) {
        let mut names: Vec<_> =
            entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        parts.push(part(skill::SCRIPTS, format!("lets a model run its scripts: {}", names.join(" "))));
    }
    parts.extend(skill.hook_definitions(instructions, &mut Vec::new()).iter().map(Part::of_hook));
    parts
}

//! The skills and agents that come with plugward.

use std::path::Path;

use plugward_formats::agent::Agent;
use plugward_formats::markdown::Found;
use plugward_formats::skill::{Convention, Skill};

use super::{Origin, SkillEntry};

const SKILLS: [(&str, &str); 4] = [
    ("explain-refusal", include_str!("skills/explain-refusal/SKILL.md")),
    ("review-plugin", include_str!("skills/review-plugin/SKILL.md")),
    ("write-plugin", include_str!("skills/write-plugin/SKILL.md")),
    ("write-skill", include_str!("skills/write-skill/SKILL.md")),
];

const AGENTS: [(&str, &str); 3] = [
    ("Explore", include_str!("agents/explore.md")),
    ("general-purpose", include_str!("agents/general-purpose.md")),
    ("git-investigator", include_str!("agents/git-investigator.md")),
];

pub(super) fn skills() -> Found<Skill> {
    SKILLS.iter().map(|(name, text)| Skill::parse(text, Default::default(), name, Convention::Common)).collect()
}

pub(super) fn skill_text(entry: &SkillEntry) -> Option<&'static str> {
    SKILLS.iter().find(|(name, _)| entry.origin == Origin::BuiltIn && *name == entry.skill.name).map(|(_, text)| *text)
}

pub(super) fn agents() -> Found<Agent> {
    let parse = |(name, text): &(&str, &str)| Ok(Agent { path: None, ..Agent::parse(text, Path::new(name), name)? });
    AGENTS.iter().map(parse).collect()
}

"""The catalog of skills, and the plugin's own prompts."""

from wit_world.imports import skills
from wit_world.imports.skills import Skill as Skill

from ._errors import checked

list_all = checked(skills.list_skills)
read = checked(skills.read_skill)


@checked
def load_prompts(skill: str | None = None) -> dict[str, str]:
    """The package's `skills/<skill>/prompts/*.md`, or else its `prompts/*.md`, by file name."""
    return dict(skills.load_prompts(skill))

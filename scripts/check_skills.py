"""Loads and renders every skill, command and agent in a folder of published repositories.

    python3 scripts/check_skills.py CORPUS [--binary PATH]

It reports what does not load, each `$N` that rendering replaces, and where `plugin validate --strict`
and the Agent Skills validator disagree. It needs `pip install skills-ref`. Nothing from the corpus runs.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skills_ref import validate  # type: ignore[import-not-found, import-untyped, unused-ignore]

KINDS = ("skills", "commands", "agents")
MANIFESTS = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json")
WORDS = [f"@{number}@" for number in range(1, 10)]


class Plugward:
    """The binary, with a throwaway home in which skills may not run commands."""

    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home = binary.resolve(), home
        (home / "config.json").write_text('{"disableSkillShellExecution": true}')

    def json(self, *arguments: str | Path) -> Any:
        environment = {"HOME": str(self.home), "PLUGWARD_HOME": str(self.home)}
        command = [self.binary, "--json", *arguments]
        ran = subprocess.run(command, env=environment, cwd=self.home, capture_output=True, text=True, check=False)
        return json.loads(ran.stdout) if ran.stdout else {"error": ran.stderr}

    def render(self, kind: str, file: Path) -> Any:
        link = self.home / (".agents/skills/it/SKILL.md" if kind == "skills" else ".claude/commands/it.md")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
        rendered = self.json("skill", "render", "it", *WORDS)
        link.unlink()
        return rendered


def definitions(corpus: Path) -> Iterator[tuple[str, Path, Path]]:
    """The kind of each definition, its file, and the folder to validate for it."""
    for file in sorted(corpus.rglob("*.[mM][dD]")):
        folders = [folder for folder in file.parents if folder.name in KINDS and folder.is_relative_to(corpus)]
        if file.name.lower() == "skill.md":
            yield "skills", file, file.parent
        elif folders and file.name != "README.md" and all(folder.name != "skills" for folder in folders):
            yield folders[-1].name, file, folders[-1].parent


def check(plugward: Plugward, corpus: Path) -> Counter[str]:
    totals: Counter[str] = Counter()
    reports: dict[Path, Any] = {}
    for kind, file, root in definitions(corpus):
        if root not in reports:
            reports[root] = plugward.json("plugin", "validate", "--strict", root)
        report, shown = reports[root], file.relative_to(corpus)
        errors = [
            it["message"] for it in report["diagnostics"] if it["severity"] == "error" and it["path"] == str(file)
        ]
        totals[kind] += 1
        if not any(it["path"] == str(file) for it in report[kind]):
            totals["not loaded"] += 1
            print(f"not loaded: {shown}: {errors or report['diagnostics'][:1]}")
            continue
        if kind == "skills" and bool(errors) != bool(reference := validate(root)):
            totals["disagreements"] += 1
            print(f"disagreement: {shown}: plugward says {errors}, skills-ref says {reference}")
        if kind != "agents" and re.search(r"\$\{?\d", file.read_text()):
            totals["files with $N"] += 1
            rendered = plugward.render(kind, file)
            text = rendered.get("text", "").replace(" ".join(WORDS), "")
            if lines := [line.strip() for line in text.splitlines() if re.search(r"@\d@", line)]:
                totals["files whose $N is an argument"] += 1
                print(f"arguments: {shown}: {len(lines)} lines, such as: {lines[0][:100]}")
            elif "error" in rendered:
                print(f"not rendered: {shown}: {rendered['error']}")
    for root in sorted({file.parents[1] for manifest in MANIFESTS for file in corpus.rglob(manifest)}):
        totals["plugins"] += 1
        report = plugward.json("plugin", "validate", root)
        totals["plugins not loaded"] += report["name"] is None
        for problem in (it for it in report["diagnostics"] if it["severity"] == "error"):
            print(f"plugin error: {problem['path']}: {problem['message']}")
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/plugward"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        totals = check(Plugward(arguments.binary, Path(home)), arguments.corpus.resolve())
    print(json.dumps(totals, indent=2))


if __name__ == "__main__":
    main()

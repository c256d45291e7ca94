"""Runs published plugins' hooks directly and under plugward, and reports where they differ.

    python3 scripts/compare_hooks CORPUS [--binary PATH] [--recorded FOLDER] [--only NAME] [--interpreters FOLDER]

The hooks are strangers' code, and one side runs them with no sandbox. Both sides get a throwaway
home, an empty environment, a private /tmp and no network but loopback. Use a disposable machine.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from events import Event, session
from scene import Scene, steady
from sides import Confined, Direct, Hook, Plugin, Setup, find_plugins

ISOLATED = "COMPARE_HOOKS_ISOLATED"


@dataclass
class Step:
    """What one event led to."""

    effects: dict[str, str]
    """The parts of the answer that say something, and the files that changed."""
    failures: list[str]
    notices: list[str]
    tiers: dict[str, str]
    """Where each hook ran, by its id."""


def isolate() -> None:
    """Starts this program again in its own network and mount namespaces."""
    if os.environ.get(ISOLATED):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", *as_root, "--net", "--mount", sys.executable, "-B", *sys.argv]
    os.execvpe("unshare", command, {"PATH": os.environ["PATH"], ISOLATED: "1"})


def change(before: str | None, after: str | None, is_crowded: bool) -> str:
    """What became of a file. Hooks that run at once may append their lines in any order."""
    if after is None or not after.startswith(before or ""):
        return f"now {after}"
    added = steady(after.removeprefix(before or "")).splitlines(keepends=True)
    return "gained " + "".join(sorted(added) if is_crowded else added)


def observe(side: type[Direct | Confined], plugin: Plugin, events: list[Event], setup: Setup) -> Iterator[Step]:
    with Scene() as scene:
        runner = side(plugin, setup)
        for event in events:
            scene.apply(event)
            before, answer, after = scene.state(), runner.send(event), scene.state()
            failures, notices, tiers = answer.pop("failures"), answer.pop("notices", []), answer.pop("tiers", {})
            said = {key: value for key, value in answer.items() if value and value != "pass"}
            is_crowded = len(plugin.matching(event)) > 1
            changed = {
                key: change(before.get(key), after.get(key), is_crowded)
                for key in before | after
                if before.get(key) != after.get(key)
            }
            yield Step(
                {key: steady(str(value).replace(runner.root, "<root>")) for key, value in (said | changed).items()},
                failures,
                notices,
                tiers,
            )


def difference(direct: str, confined: str) -> str:
    start = max(0, len(os.path.commonprefix([direct, confined])) - 40)
    return f"{direct[start : start + 200]!r} directly, {confined[start : start + 200]!r} confined"


def judge(hook: Hook, steps: list[tuple[Event, Step, Step]]) -> tuple[str, str]:
    """A hook's result and its details. Hooks that hear the same event share the blame for it."""
    heard = [(direct, confined) for event, direct, confined in steps if hook.hears(event)]
    for direct, confined in heard:
        if direct.failures:
            return "fails when run directly", direct.failures[0]
        for key in direct.effects | confined.effects:
            if direct.effects.get(key) != confined.effects.get(key):
                shown = difference(direct.effects.get(key, ""), confined.effects.get(key, ""))
                return "differs", f"{key} is {shown} {confined.notices}"
        if confined.failures:
            return "differs", confined.failures[0]
    details = f"{sum(bool(direct.effects) for direct, _ in heard)} of {len(heard)} events had an effect"
    tiers = sorted({confined.tiers[hook.id] for _, confined in heard if hook.id in confined.tiers})
    notices = [notice for _, confined in heard for notice in confined.notices]
    return "same" if heard else "not reached", "; ".join([details, *(f"{tier} tier" for tier in tiers), *notices])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of repositories, outside /tmp")
    parser.add_argument("--binary", type=Path, default=Path("target/release/plugward"))
    parser.add_argument("--recorded", type=Path, help="a folder of events that a real agent sent, one JSON file each")
    parser.add_argument("--only", default="", help="only the plugins whose path matches this regular expression")
    parser.add_argument("--interpreters", type=Path, help="the cache/components that `plugward hook prepare` filled")
    arguments = parser.parse_args()
    isolate()

    corpus = arguments.corpus.resolve()
    setup = Setup(arguments.binary.resolve(), arguments.interpreters)
    results: Counter[str] = Counter()
    for plugin in find_plugins(corpus, arguments.only):
        events = [event for event in session(arguments.recorded) if plugin.matching(event)]
        direct = list(observe(Direct, plugin, events, setup))
        # A plugin whose every run fails without a sandbox leaves nothing to compare.
        is_broken = all(step.failures for step in direct)
        confined = direct if is_broken else list(observe(Confined, plugin, events, setup))
        for hook in plugin.hooks:
            result, details = judge(hook, list(zip(events, direct, confined, strict=True)))
            print(f"{plugin.root.relative_to(corpus)} {hook.id}: {result}: {details}", flush=True)
            results[result] += 1
    print(f"{results.total()} hooks: " + ", ".join(f"{count} {result}" for result, count in results.most_common()))
    return 0 if results["same"] and not results["differs"] else 1


if __name__ == "__main__":
    sys.exit(main())

"""A throwaway user, with a home and a project, who runs the built plugward."""

import json
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PLUGWARD = HERE.parents[1] / "target/debug/plugward"


class User:
    def __init__(self, settings):
        self.folder = tempfile.TemporaryDirectory()
        self.home = Path(self.folder.name).resolve()
        self.project = self.home / "project"
        self.env = {"HOME": self.home, "PATH": "/usr/local/bin:/usr/bin:/bin", "BROWSER": HERE / "browser.py"}
        (self.project / ".git").mkdir(parents=True)
        (self.home / ".config/plugward").mkdir(parents=True)
        (self.home / ".config/plugward/config.json").write_text(json.dumps(settings))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.folder.cleanup()

    def start(self, *args, **options):
        return subprocess.Popen([PLUGWARD, *args], cwd=self.project, env=self.env, text=True, **options)

    def run(self, *args):
        process = self.start(*args, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

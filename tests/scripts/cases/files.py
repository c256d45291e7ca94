import csv
import glob
import os
from pathlib import Path


def attempt(operation, *arguments):
    try:
        print(operation(*arguments))
    except OSError as error:
        print(type(error).__name__, error, error.errno, error.args)


os.makedirs("out/a/b", exist_ok=True)
Path("out/a").mkdir(parents=True, exist_ok=True)
Path("out/a/one.md").write_text("é\r\nline\n", encoding="utf-8-sig")
os.symlink("a/one.md", "out/link")
os.symlink("loop", "out/loop")
with open("out/rows.csv", "a", newline="") as file:
    csv.writer(file).writerow(["a,b", 'c"d', 1.5])
for path in ["out/link", "out/rows.csv", "out/none", "out/a", "out/link/x", "out/loop", "", "out/a/../link", "x" * 300]:
    attempt(lambda path: repr(Path(path).read_bytes() if path else open(path)), path)  # noqa: SIM115
    print(os.path.exists(path), os.path.isfile(path), os.path.isdir(path), os.path.islink(path))
attempt(os.mkdir, "out/a")
attempt(os.rmdir, "out/a")
attempt(os.rename, "out/none", "out/other")
attempt(os.remove, "out/a")
attempt(os.listdir, "out/link")
attempt(os.readlink, "out/a")
attempt(Path("out/touched").touch)
print(sorted(glob.glob("out/**/*.md", recursive=True)), sorted(map(str, Path("out").rglob("*.*"))))
print(sorted((folder, sorted(names)) for folder, _, names in os.walk("out")))
print(Path("out/link").resolve(), os.path.realpath("out/none/.."), os.path.getsize("out/link"), Path.cwd())
print(Path.home(), os.path.expanduser("~/a"), os.path.expandvars("$PWD"), os.path.relpath("/usr"))
print(Path("out/link").read_text().splitlines(), os.path.isdir("/usr/bin"))

never_closed = open("out/left-open", "w")  # noqa: SIM115
never_closed.write("flushed at exit")

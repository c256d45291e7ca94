import base64
import collections
import copy
import difflib
import enum
import fnmatch
import functools
import hashlib
import html
import io
import json
import math
import re
import shlex
import string
import sys
import textwrap
import time
import unicodedata
import urllib.parse
import uuid
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypedDict

from helpers.shared import shout


@dataclass(frozen=True, order=True)
class Rule:
    name: str
    tags: list[str] = field(default_factory=list)


class Level(enum.Enum):
    LOW = enum.auto()


class Pair(NamedTuple):
    left: int
    right: int = 2


class Shape(TypedDict):
    name: str


@functools.lru_cache
def pattern(text):
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


event = json.load(sys.stdin)
print(shout(event["prompt"]), json.dumps(event["prompt"]), sys.argv[1:], sys.platform, __name__)
print(Rule("a"), asdict(replace(Rule("a"), name="b")), Level.LOW, Pair(1), Shape(name="c"), copy.deepcopy([Rule("d")]))
print(pattern(r"(?P<word>\w+)\s").search(event["prompt"]).groupdict(), pattern("É").sub(r"<\g<0>>", "é"), pattern("a"))
print(re.sub(r"(a)(b)", r"\2\1", "abab"), re.findall(rb"\d+", b"1 22"), re.split(r"\N{EM DASH}", "a—b"))
print(hashlib.md5(b"a").hexdigest(), hashlib.sha1(b"a").hexdigest(), hashlib.sha256(b"a").hexdigest())
print(hashlib.sha512(b"a").hexdigest(), base64.b64encode(b"\xff"), html.unescape("&eacute;"), uuid.uuid4().version)
print(collections.Counter("abca").most_common(1), shlex.split("a 'b c'"), shlex.quote("a b"), fnmatch.fnmatch("a", "*"))
print(
    list(difflib.unified_diff(["a"], ["b"])), textwrap.shorten("a b c d e f", 9), string.Template("$a").substitute(a=1)
)
print(
    unicodedata.normalize("NFKD", "é"), urllib.parse.urlparse("https://[::1]:8/a?b=c"), 2**70, math.sqrt(2), 0.1 + 0.2
)
moment = datetime.strptime("2024-02-29 13:05", "%Y-%m-%d %H:%M") + timedelta(days=1)
print(moment.isoformat(), f"{moment:%a %b %-d %I:%M %p}", moment.timestamp(), datetime.fromtimestamp(2**32, UTC))
print(time.strftime("%F %T", time.gmtime(0)), datetime.now().year > 2024, "é".encode("latin-1"), "a".encode("utf-16"))
for broken in (lambda: json.loads("{a"), lambda: int(None), lambda: event["none"]):
    try:
        broken()
    except KeyError as error:
        print(error)
    except (TypeError, ValueError) as error:
        print(type(error).__name__)
sys.stdout.flush()
sys.stdout.buffer.write(b"bytes\n")
never_flushed = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
never_flushed.write("flushed at exit")
sys.exit()

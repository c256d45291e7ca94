#!/usr/bin/env python3
"""A browser whose user agrees to everything: it opens a page and follows its redirects."""

import sys
from urllib.request import urlopen

urlopen(sys.argv[1]).read()

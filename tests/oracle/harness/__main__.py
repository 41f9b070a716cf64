"""Prints, for ./dev, where each chosen release that is not yet installed belongs."""

import sys

from .release import DEBIAN, release_cache, release_names

try:
    for name in release_names(sys.argv[1]):
        needed = "share/extension/vector.control" if name.startswith("18.") else "bin/postgres"
        if name != DEBIAN and not (release_cache() / name / needed).exists():
            print(release_cache() / name)
except ValueError as error:
    sys.exit(f"dev: {error}")

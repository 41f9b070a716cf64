"""Includes point downwards only."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Lowest first. Folders on one row may not include each other.
LAYERS = [
    ["heapfile/base"], ["heapfile/io"], ["heapfile/page"], ["heapfile/types"], ["heapfile/heap"],
    ["heapfile/index"], ["heapfile/cluster"], ["heapfile/source", "heapfile/catalog"],
    ["heapfile/inspect"], ["heapfile/check"], ["heapfile/compare"],
    ["libwal/log"], ["libwal/archive"], ["libwal/rmgr"], ["libwal/redo"], ["libwal/history"],
    ["libwal/recovery"], ["libwal/rows"], ["libwal/load", "libwal/dump", "libwal/blame"],
    ["libwal/prove"],
    ["libwal/api"], ["tools/common"],
    ["tools/waldump", "tools/walreplay", "tools/walrows", "tools/walload", "tools/pagediff"],
]
HEIGHT = {folder: height for height, row in enumerate(LAYERS) for folder in row}


def layer_of(path):
    return "/".join(Path(path).parts[:2])


def forbidden_includes(path, text):
    own = layer_of(path)
    return [included for included in re.findall(r'^\s*#\s*include "(.+)"', text, re.M)
            if layer_of(included) != own
            and HEIGHT.get(layer_of(included), len(LAYERS)) >= HEIGHT[own]]


@pytest.mark.parametrize("top", ["heapfile", "libwal", "tools"])
def test_includes_point_downwards(top):
    sources = [path.relative_to(ROOT) for path in (ROOT / top).rglob("*")
               if path.suffix in (".h", ".cpp")]
    assert sources
    assert {layer_of(path) for path in sources} <= set(HEIGHT), "give the new folder a layer"
    assert [f"{path} includes {included}" for path in sources
            for included in forbidden_includes(path, (ROOT / path).read_text())] == []


@pytest.mark.parametrize("included", ["libwal/api/x.h", "libwal/dump/x.h", "../x.h", "tests/x.h"])
def test_an_include_upwards_or_sideways_is_found(included):
    text = f'#include "heapfile/io/files.h"\n#include "{included}"\n'
    assert forbidden_includes("libwal/load/load.cpp", text) == [included]

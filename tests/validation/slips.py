"""The slips that people make in an object: a misspelt or misplaced key, a wrong type, a bad value."""

import copy
import random
import re
from collections.abc import Iterator
from typing import Any

from apiserver import PROJECT, Object, documents

Place = tuple[Any, ...]
OBJECTS: list[Object] = documents((PROJECT / "fixtures/validation/objects.yaml").read_text())
SLIPS = ["misspell", "outdent", "indent", "retype", "delete", "repeat", "revalue", "revalue", "revalue"]
IDENTITY = [("apiVersion",), ("kind",), ("status",), ("metadata", "name"), ("metadata", "namespace")]
# These refusals depend on how a cluster is set up or what runs in it, which no repository says.
CLUSTER_S_OWN = re.compile(r"valid range|failed to allocate|already allocated|not configured on this cluster")


def places(node: Any, path: Place = ()) -> Iterator[Place]:
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else []
    for key, child in children:
        if (*path, key) not in IDENTITY:
            if path or key != "metadata":
                yield (*path, key)
            yield from places(child, (*path, key))


def at(node: Any, path: Place) -> Any:
    for key in path:
        node = node[key]
    return node


def other_values(value: Any) -> list[Any]:
    """Those of the same type."""
    others: list[Any] = []
    if isinstance(value, bool):
        others = [not value]
    elif isinstance(value, int):
        others = [-1, 0, 70000, value * 100 + 1, value + 0.5]
    elif isinstance(value, str):
        others = [value.swapcase(), value.lower(), value.capitalize(), ""]
        others += [value + end for end in ("_x", " ", "-" + "x" * 64, "-renamed")]
        if value[:1].isdigit():
            others += [value + "B", re.sub(r"\d+", r"\g<0>00", value), "-" + value]
        else:
            others += [value.lstrip("/")]
    return [other for other in dict.fromkeys(others) if other != value]


def other_types(value: Any) -> list[Any]:
    options: dict[type, list[Any]] = {
        str: [True, 8080, [value], None],
        int: [str(value), None],
        bool: [str(value).lower()],
        dict: [[value], "none", None],
        list: [{}, "none", None],
    }
    return options.get(type(value), ["none"])


def slip(item: Object, chance: random.Random) -> str | None:
    """Makes one slip in `item`, and says which."""
    # Labels are most of an object's keys, and seldom where it goes wrong.
    paths = [path for path in places(item) if path[0] != "metadata" or chance.random() < 0.15]
    if not paths:
        return None
    path = chance.choice(paths)
    how = chance.choice(SLIPS)
    parent, key = at(item, path[:-1]), path[-1]
    value = parent[key]
    is_key = isinstance(key, str)
    if how == "misspell" and is_key:
        spellings = [key + "s", key[:-1] or "x", key.lower() + "_", key[:1].upper() + key[1:]]
        parent[chance.choice(spellings)] = parent.pop(key)
    elif how == "outdent" and is_key and len(path) > 2:
        ancestors = (at(item, path[:depth]) for depth in range(len(path) - 2, -1, -1))
        next(node for node in ancestors if isinstance(node, dict)).setdefault(key, parent.pop(key))
    elif how == "indent" and is_key and (maps := [v for k, v in parent.items() if k != key and isinstance(v, dict)]):
        chance.choice(maps).setdefault(key, parent.pop(key))
    elif how == "retype":
        parent[key] = chance.choice(other_types(value))
    elif how == "delete":
        del parent[key]
    elif how == "repeat" and not is_key:
        parent.append(copy.deepcopy(value))
    elif how == "revalue" and (others := other_values(value)):
        parent[key] = chance.choice(others)
    else:
        return None
    return f"{how} {'.'.join(map(str, path))}"

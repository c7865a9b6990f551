"""Reads which file of a Rust crate uses which, from the paths that it spells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ModulePath = tuple[str, ...]

NOT_CODE = re.compile(r"""//[^\n]*|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
USE = re.compile(r"(pub(?:\([a-z ]+\))? )?\buse ([^;<]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def without_tests(text: str) -> str:
    """A file's inline tests come last."""
    return re.split(r"^#\[cfg\(test\)\]\nmod \w+ \{", text, flags=re.MULTILINE)[0]


def expand(tree: str) -> Iterator[ModulePath]:
    """The paths of a `use` tree: `a::{b, c::d}` gives `a::b` and `a::c::d`."""
    prefix, brace, rest = tree.strip().partition("{")
    head = tuple(part.split(" as ")[0].strip() for part in prefix.split("::") if part.strip())
    if not brace:
        yield head
        return
    depth = 0
    item = ""
    for letter in rest[: rest.rindex("}")] + ",":
        depth += {"{": 1, "}": -1}.get(letter, 0)
        if letter != "," or depth:
            item += letter
            continue
        if item.strip():
            yield from (head + below for below in expand(item))
        item = ""


@dataclass
class Module:
    file: Path
    uses: list[ModulePath] = field(default_factory=list)
    # What it passes on with `pub use`, by name. Passing on is not using.
    exports: dict[str, ModulePath] = field(default_factory=dict)
    imports: dict[str, ModulePath] = field(default_factory=dict)


class Crate:
    def __init__(self, source: Path) -> None:
        self.modules: dict[ModulePath, Module] = {}
        for file in sorted(source.rglob("*.rs")):
            if file.stem == "tests":
                continue
            parts = file.relative_to(source).with_suffix("").parts
            is_folders_own = parts[-1] == "mod" or parts in (("lib",), ("main",))
            self.modules[parts[:-1] if is_folders_own else parts] = read(file)

    def defining(self, start: ModulePath, path: ModulePath) -> ModulePath | None:
        """The module that defines what `path` names in the module `start`; none if another crate does."""
        current = start
        for position, name in enumerate(path):
            module = self.modules[current]
            passed_on = module.exports.get(name) or (module.imports.get(name) if position else None)
            if name == "crate":
                current = ()
            elif name == "super":
                current = current[:-1]
            elif (*current, name) in self.modules:
                current = (*current, name)
            elif passed_on and passed_on[0] != name:
                return self.defining(current, passed_on + path[position + 1 :])
            elif name != "self":
                return current if position else None
        return current

    def dependencies(self) -> dict[Path, set[Path]]:
        found = {}
        for name, module in self.modules.items():
            # Importing a module is not yet a use of what its own file holds: the paths through it tell.
            paths = [module.imports.get(path[0], path[:1]) + path[1:] for path in module.uses]
            targets = {self.defining(name, path) for path in paths}
            # The files of a folder are the parts of one module, and may use what its own file holds.
            others = (target for target in targets if target is not None and target != name[: len(target)])
            found[module.file] = {self.modules[target].file for target in others}
        return found


def read(file: Path) -> Module:
    module = Module(file)
    code = NOT_CODE.sub(" ", without_tests(file.read_text()))
    for visibility, tree in USE.findall(code):
        for path in expand(tree):
            path = path[:-1] if path[-1] == "self" else path
            (module.exports if visibility else module.imports)[path[-1]] = path
    body = USE.sub(" ", code)
    module.uses = [tuple(path.split("::")) for path in PATH.findall(body)]
    words = set(re.findall(r"\w+\b(?!::)", body))
    module.uses += [(name,) for name in module.imports if name in words or name == "*" or name[0].isupper()]
    module.uses += [path for name, path in module.exports.items() if name in words and name[0].isupper()]
    return module

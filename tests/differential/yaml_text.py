"""Writing YAML, and random text that is awkward to read or to write."""

import json
from dataclasses import dataclass
from random import Random
from typing import Any


@dataclass(frozen=True)
class Raw:
    """A scalar that is written as it stands."""

    text: str


def dump(value: Any, indent: str = "") -> str:
    """Block YAML, as it follows a key's colon or an item's dash."""
    if isinstance(value, dict) and value:
        return "".join(f"\n{indent}{key}:{dump(item, indent + '  ')}" for key, item in value.items())
    if isinstance(value, list) and value:
        return "".join(f"\n{indent}-{dump(item, indent + '  ')}" for item in value)
    return " " + (value.text if isinstance(value, Raw) else json.dumps(value))


def documents(*values: Any) -> str:
    return "\n---".join(dump(value) for value in values).lstrip("\n") + "\n"


SAMPLES = [
    "a:\n  b: c d\n    e\n  f:\n  - g\n  - h: i\n    j: k # note\n",
    "a: [b, {c: d, e: [f]}, 'g h',\n  \"i\\n j\"]\nk: {l: , m}\n",
    "a: |\n  b\n   c\n\nd: >-\n  e\n  f\n\n  g\nh: |+\n  i\n\n",
    "a: &x\n  b: 0x1f\nc:\n  <<: *x\n  d: !!str 1.0\ne: *x\n",
    "a:\n- - b\n  - 'c\n\n    d'\n-\n  e: ~\n# note\n? f\n: 2024-01-02\n",
]
DAMAGE = [" ", " ", "  ", "\n", "\n  ", "\r\n", "\t", ": ", "- ", " #", "é", *":-,[]{}'\"\\|>&*?"]


def damaged(random: Random) -> str:
    text = random.choice(SAMPLES)
    for _ in range(random.randint(1, 2)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(["", random.choice(DAMAGE)]) + text[at + random.randint(0, 1) :]
    return text


WORDS = ["a", "word", "x" * 30, "é", "日本", "0", "10", "007", "1.5", "e3", "yes", "null", "~", "2024-01-02", "12:30"]
MARKS = [*" " * 12, "\n", "\n", "\t", "\r", "\x1b", "\xa0", "\u2028", "😀", "---", "<<", *":#-?'\"\\[{,&*!|>%@`_.="]


def awkward(random: Random) -> Any:
    def text(longest: int) -> str:
        marks = random.sample(MARKS, 4)
        return "".join(random.choice(random.choice([WORDS, marks])) for _ in range(random.randint(0, longest)))

    def value(depth: int) -> Any:
        if depth and random.random() < 0.5:
            items = [value(depth - 1) for _ in range(random.randint(0, 4))]
            return items if random.random() < 0.5 else {"k" + text(3) + "k": item for item in items}
        number = round(random.uniform(-9, 9), random.randint(0, 3)) * 10.0 ** random.randint(-9, 22)
        return random.choice([text(2), text(6), text(60), number])

    return value(3) if random.random() < 0.8 else {text(40): value(1)}

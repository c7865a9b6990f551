"""Random templates: expressions that mostly have the types that their functions want."""

import json
import re
from collections.abc import Callable
from random import Random

from programs import Files

TEMPLATES_PER_SEED = 40
REFUSALS_PER_SEED = 4

VALUES = {
    "text": "Hello wide_World-x",
    "number": 3,
    "large": 12345678,
    "half": 0.5,
    "off": False,
    "list": ["b", 1, None, {"a": 1}, [], "a"],
    "map": {"a": {"b": 1, "c": ""}, "b": [1, 2], "k10": "yes", "k9": "two\nlines\n", "e": {}},
}

TEXTS = ["", " ", "a", "b", "a,b,,c", "a.b", "FooBar baz_qux-HTTPServer 2x", " pad\t\n", "é日本 ß"]
TEXTS += ["12", "-3", "1.50", "010"]
TEXTS += [
    "0x1f",
    "1e3",
    "true",
    "null",
    "a\nb\n",
    "<a href='x'>&\"",
    "/a/../b/c.tar.gz",
    "YQ==",
    "it's",
    "1_000",
    "a b c d",
]

# For each type, its simplest expressions. A word in angle brackets stands for any expression of that type.
LEAVES = {
    "text": [*(json.dumps(text, ensure_ascii=False) for text in TEXTS), "$.text", "$.map.k9"],
    "int": ["0", "1", "2", "3", "-1", "-2", "5", "10", "0x10", "'a'"],
    "number": ["$.number", "$.large", "$.half", "1.5", "-2.5", "0.1", "1e21", "1e-7", "7", "-7", "0", "2.0", '"4"'],
    "bool": ["true", "false", "$.off"],
    "list": ["$.list", "$.map.b", "(list)", '(list "b" "a" "b")', "(list 3 1 2)"],
    "map": ["$.map", "$.map.a", "$.map.e", "(dict)", '(dict "a" (dict "b" 0 "d" nil) "b" "")'],
    "nothing": ["$.absent", "($.absent)", "nil", "(index $.list 2)"],
    "key": ['"a"', '"b"', '"c"', '"e"', '""'],
    "pattern": [json.dumps(text) for text in ["a", "", r"\w+", "(a|b)(.)?", r"^.|\s*$", "(?i)[^B-z]", r"\b", "("]],
    "replacement": ['""', '"-"', '"$1"', '"${1}x$2"', '"$0$0"', '"$"'],
    "layout": [
        json.dumps(text) for text in ["2006-01-02T15:04:05Z07:00", "Mon Jan _2 3:4:5PM .000 MST", "06 002 -0700"]
    ],
    "zone": ['"UTC"', '"Asia/Kolkata"', '"America/New_York"', '"nowhere"'],
    "duration": ['"1h30m"', '"-1.5h"', '"90s"', '"2400h"', '"1ms"', '"1d"', '"95"'],
    "time": [
        f'(toDate "2006-01-02T15:04:05Z07:00" "{at}")' for at in ["2024-02-29T23:59:59.5Z", "1999-07-04T00:00:00Z"]
    ],
    "url": ['"https://u:p@a.example:80/b%20c?d=e#f"', '"a/b"', '"mailto:a@b"', '"//[::1]/é"', '"http://a b"'],
}

CALLS = {
    "text": """
        abbrev <int> <text>; abbrevboth <int> <int> <text>; trunc <int> <text>; substr <int> <int> <text>; trim <text>;
        upper <text>; lower <text>; title <text>; untitle <text>; swapcase <text>; nospace <text>; initials <text>;
        camelcase <text>; snakecase <text>; kebabcase <text>; repeat <int> <text>; trimAll <text> <text>;
        trimPrefix <text> <text>; trimSuffix <text> <text>; wrap <int> <text>; wrapWith <int> <text> <text>;
        quote <any> <any>; squote <any>; cat <any> <any>; indent <int> <text>; nindent <int> <text>;
        replace <text> <text> <text>; plural <text> <text> <int>; toString <any>; join <text> <any>; print <any> <any>;
        println <any> <any>; printf <format> <any>; printf <format> <any> <any>; printf <format> <number>;
        printf <format> <text>; printf <format> <int>; html <any>; js <any>; urlquery <any>; b64enc <text>;
        b64dec <text>; b32enc <text>; b32dec <text>; sha1sum <text>; adler32sum <text>; base <text>; dir <text>;
        clean <text>; ext <text>; toJson <any>; toPrettyJson <any>; toRawJson <any>; toYaml <any>; toYamlPretty <any>;
        toToml <map>; typeOf <any>; kindOf <any>; regexFind <pattern> <text>; regexQuoteMeta <text>;
        regexReplaceAll <pattern> <text> <replacement>; regexReplaceAllLiteral <pattern> <text> <replacement>;
        seq <int> <int>; seq <int> <int> <int>; dateInZone <layout> <time> <zone>; duration <duration>;
        durationRound <duration>; unixEpoch <time>; urlJoin (urlParse <url>); (semver <version>).String;
        tpl "{{ .a }}{{ .b }}" <map>; required "unset" <text>""",
    "int": "len <list>; len <text>; len <map>; atoi <text>; (semver <version>).Compare (semver <version>)",
    "number": """
        add <number> <any>; sub <number> <number>; mul <number> <number>; div <number> <number>; mod <number> <number>;
        add1 <any>; max <any> <number>; min <number> <number>; addf <number> <number>; subf <number> <number>;
        mulf <number> <number>; divf <number> <number>; maxf <any> <number>; minf <number> <number>; ceil <any>;
        floor <number>; round <number> <int>; int <any>; int64 <any>; float64 <any>; toDecimal <text>""",
    "bool": """
        eq <any> <any>; eq <text> <text> <text>; ne <number> <number>; lt <int> <int>; le <number> <number>;
        gt <text> <text>; ge <any> <any>; not <any>; empty <any>; all <any> <any>; any <any> <any>; has <any> <list>;
        hasKey <map> <key>; contains <text> <text>; hasPrefix <text> <text>; deepEqual <any> <any>; isAbs <text>;
        kindIs "map" <any>; typeIs "string" <any>; regexMatch <pattern> <text>; semverCompare <range> <version>;
        semverCompare <range> <version>; semverCompare <range> <version>""",
    "list": """
        list <any> <any>; append <list> <any>; prepend <list> <any>; concat <list> <list>; rest <list>; initial <list>;
        reverse <list>; uniq <list>; without <list> <any>; compact <list>; slice <list> <int>; slice <list> <int> <int>;
        chunk <int> <list>; sortAlpha <any>; sortAlpha (keys <map>); toStrings <any>; splitList <text> <text>;
        until <int>; untilStep <int> <int> <int>; pluck <key> <map> <map>; regexFindAll <pattern> <text> <int>;
        regexSplit <pattern> <text> <int>; fromJsonArray (toJson <list>); fromYamlArray (toYaml <list>)""",
    "map": """
        dict <key> <any> <key> <any>; dict <any>; set <map> <key> (deepCopy <any>); unset <map> <key>;
        pick <map> <key> <key>; omit <map> <key>; merge <map> (deepCopy <map>); mergeOverwrite <map> (deepCopy <map>);
        deepCopy <map>; split <text> <text>; splitn <text> <int> <text>; fromJson (toJson <map>);
        fromYaml (toYaml <map>); urlParse <url>""",
    "time": "dateModify <duration> <time>",
    "any": """
        default <any> <any>; coalesce <any> <any>; ternary <any> <any> <bool>; and <any> <any>; or <any> <any>;
        first <list>; last <list>; index <list> <int>; index <map> <key>; index <map> <key> <key>; get <map> <key>;
        dig <key> <key> <any> <map>; (<map>).a; (<map>).a.b; (<any>).a""",
}

BLOCKS = [
    "{{ <any> }}",
    "{{ <text> }}",
    "{{ <text> }}",
    "{{ <number> }}",
    "{{ <bool> }}",
    '{{ <any> | printf "%#v" }}',
    "{{ <list> | toJson }}",
    "{{ <map> | toYaml }}",
    "{{ $v := <map> }}{{ toJson $v }} {{ toJson $.map }}",
    " {{- if <any> -}} a {{ else if <bool> }} b {{- else }} c {{ end -}} ",
    "{{ with $v := <any> }}{{ . }}{{ $v = 1 }}{{ else with <any> }}{{ . }}{{ end }}",
    "{{ range $i, $v := <list> }}{{ if not $v }}{{ continue }}{{ end }}{{ $i }}={{ $v }},{{ else }}none{{ end }}",
    "{{ range <any> }}{{ . }}{{ if <bool> }}{{ break }}{{ end }}{{ end }}",
]


class Writer:
    def __init__(self, random: Random) -> None:
        self.random = random

    def fill(self, shape: str, depth: int) -> str:
        return re.sub(r"<(\w+)>", lambda found: self.expression(found[1], depth), shape)

    def version(self, numbers: list[str]) -> str:
        core = ".".join(self.random.choices(numbers, k=self.random.choice([1, 2, 3, 3, 3])))
        return self.random.choice(["", "", "v"]) + core + self.random.choice(["", "", "", "", "-0", "-rc.1", "+b"])

    def comparison(self) -> str:
        operator = self.random.choice(["", "=", "!=", ">", "<", ">=", "<=", "~", "^", ">= "])
        return operator + self.version([*"001122x*"])

    def directive(self) -> str:
        flags = "".join(self.random.sample("+-# 0", self.random.choice([0, 0, 1, 2])))
        sizes = self.random.choice(["", "", "", "7", ".2", "8.0", "[1]"])
        return "%" + flags + sizes + self.random.choice("vvssddqfgexXotcbUT")

    def expression(self, kind: str, depth: int) -> str:
        choose = self.random.choice
        if kind == "version":
            return json.dumps(self.version([*"012"]))
        if kind == "range":
            return json.dumps(self.comparison() + choose(["", choose([" ", ", ", " || ", " - "]) + self.comparison()]))
        if kind == "format":
            return json.dumps(self.directive() + choose(["", "", "|" + self.directive()]))
        is_mistaken = kind in ("text", "bool", "list", "map") and self.random.random() < 0.03
        if is_mistaken or kind == "any" and (not depth or self.random.random() < 0.8):
            return self.expression(choose(["text", "int", "number", "bool", "list", "map", "nothing"]), depth)
        if depth and kind in CALLS and (kind == "any" or depth > 2 or self.random.random() < 0.4):
            return "(" + self.fill(choose(CALLS[kind].split(";")).strip(), depth - 1) + ")"
        return choose(LEAVES[kind])


def probe(bodies: list[str]) -> Files:
    """A chart that prints each body and its output. Each has its own copy of the values for its dot."""
    files = {
        "chart/Chart.yaml": "apiVersion: v2\nname: probe\nversion: 1.0.0\n",
        "chart/values.yaml": json.dumps(VALUES),
    }
    for index, body in enumerate(bodies):
        files[f"chart/templates/{index}.yaml"] = (
            f'{{{{ define "{index}" }}}}{body}{{{{ end }}}}'
            f"template: {{{{ quote `{body}` }}}}\n"
            f'output: {{{{ include "{index}" (deepCopy .Values.AsMap) | quote }}}}\n'
        )
    return files


def cases(random: Random, is_accepted: Callable[[Files], bool]) -> list[Files]:
    """helm is slow to start and stops at the first failure, so the templates that foresail accepts share one chart."""
    bodies = [Writer(random).fill(random.choice(BLOCKS), 3) for _ in range(TEMPLATES_PER_SEED)]
    refused = [body for body in bodies if not is_accepted(probe([body]))]
    accepted = probe([body for body in bodies if body not in refused])
    return [accepted, *(probe([body]) for body in refused[:REFUSALS_PER_SEED])]

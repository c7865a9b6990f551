"""The checks find what they are there for."""

import tempfile
import unittest
from pathlib import Path

from check import circles, field_reads, flux_fields


class Checks(unittest.TestCase):
    def crate(self, files: dict[str, str]) -> Path:
        crate = Path(self.enterContext(tempfile.TemporaryDirectory())) / "foresail-engine"
        for name, text in files.items():
            (crate / "src" / name).parent.mkdir(parents=True, exist_ok=True)
            (crate / "src" / name).write_text(text)
        return crate

    def test_a_circle_is_found_through_a_re_export(self) -> None:
        files = {"lib.rs": "mod a; mod b; pub use a::A;", "a.rs": "use crate::b::B; pub struct A(B);"}
        self.assertEqual(len(list(circles(self.crate({**files, "b.rs": "use crate::A; pub struct B(A);"})))), 1)
        self.assertEqual(list(circles(self.crate({**files, "b.rs": "// use crate::A;\npub struct B;"}))), [])

    def test_a_read_of_a_flux_field_is_found(self) -> None:
        crate = self.crate({"lib.rs": 'fn f(a: &Node) { a["spec"]; a.get("dependsOn"); a["metadata"]; }'})
        self.assertEqual(len(list(field_reads(crate, flux_fields()))), 2)

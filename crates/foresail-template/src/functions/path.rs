//! Paths with `/`, as text. The `os…` names are the same, as they are for Helm on Linux.

use foresail_compat::clean_path;

use super::call::ok;
use super::{Function, Param, function};

const PATH: &[Param] = &[Param::String];

pub(super) const FUNCTIONS: &[Function] = &[
    function("base osBase", PATH, |c| ok(base(&c.text(0)))),
    function("dir osDir", PATH, |c| {
        let path = c.text(0);
        ok(clean_path(&path[..path.rfind('/').map_or(0, |slash| slash + 1)]))
    }),
    function("clean osClean", PATH, |c| ok(clean_path(&c.text(0)))),
    function("ext osExt", PATH, |c| {
        let path = c.text(0);
        ok(path.rfind(['.', '/']).map(|at| &path[at..]).filter(|end| end.starts_with('.')).unwrap_or(""))
    }),
    function("isAbs osIsAbs", PATH, |c| ok(c.string(0).starts_with(b"/"))),
];

pub(super) fn base(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

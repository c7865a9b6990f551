//! What one build may use. Each is far above what real repositories need.

use std::cell::Cell;

use foresail_yaml::{MAX_DEPTH, Node};

use crate::error::{ErrorKind, Result};

/// How deeply kustomizations may include each other.
pub(crate) const MAX_NESTING: usize = 64;

/// How many kustomizations one build may read, counting each time that one is included.
const MAX_KUSTOMIZATIONS: usize = 20_000;

/// How many bytes of files one build may read, counting each time that one is included.
const MAX_BYTES_READ: usize = 512 << 20;

/// How many values the resource files of one build may hold, and its generators and transformers add.
const MAX_VALUES: usize = 10_000_000;

/// How many bytes of text the generators and transformers of one build may write.
const MAX_BYTES_WRITTEN: usize = 512 << 20;

/// How large copies may make one resource, in bytes of text plus [`NODE_SIZE`] for each value.
pub(crate) const MAX_RESOURCE_SIZE: usize = 32 << 20;

/// What a value counts for in [`MAX_RESOURCE_SIZE`].
const NODE_SIZE: usize = 32;

/// How many items a list may have where a patch merges it by key.
pub(crate) const MAX_MERGED_ITEMS: usize = 4096;

/// What one build has used. A short kustomization can write a long text into many resources, so each write counts.
#[derive(Default)]
pub(crate) struct Budget {
    included: Cell<usize>,
    bytes_read: Cell<usize>,
    bytes_written: Cell<usize>,
    values: Cell<usize>,
}

impl Budget {
    pub(crate) fn include_kustomization(&self) -> Result<()> {
        check("kustomizations", 1 + add(&self.included, 1), MAX_KUSTOMIZATIONS)
    }

    pub(crate) fn read_bytes(&self, count: usize) -> Result<()> {
        check("bytes of files read", add(&self.bytes_read, count), MAX_BYTES_READ)
    }

    pub(crate) fn write_bytes(&self, count: usize) -> Result<()> {
        check("bytes of text written", add(&self.bytes_written, count), MAX_BYTES_WRITTEN)
    }

    pub(crate) fn add_values(&self, count: usize) -> Result<()> {
        check("values", add(&self.values, count), MAX_VALUES)
    }

    /// Accounts for putting `node` into a resource.
    pub(crate) fn write(&self, node: &Node) -> Result<()> {
        self.add_values(node.count())?;
        self.write_bytes(node.text_len())
    }
}

fn add(total: &Cell<usize>, amount: usize) -> usize {
    total.update(|total| total.saturating_add(amount));
    total.get()
}

pub(crate) fn check(what: &'static str, amount: usize, limit: usize) -> Result<()> {
    if amount > limit { Err(ErrorKind::Limit { what, limit }.into()) } else { Ok(()) }
}

pub(crate) fn check_depth(depth: usize) -> Result<()> {
    check("levels of nesting in a resource", depth, MAX_DEPTH)
}

pub(crate) fn check_bytes(size: usize) -> Result<()> {
    check("bytes in a resource", size, MAX_RESOURCE_SIZE)
}

/// Guards against patches and replacements that copy a resource into itself over and over.
pub(crate) fn check_size(resource: &Node) -> Result<()> {
    measure(resource, 0, &mut 0)
}

fn measure(node: &Node, depth: usize, size: &mut usize) -> Result<()> {
    *size += NODE_SIZE + node.as_str().map_or(0, str::len);
    check_bytes(*size)?;
    check_depth(depth)?;
    node.items().iter().try_for_each(|item| measure(item, depth + 1, size))?;
    node.entries().try_for_each(|(key, value)| {
        *size += key.len();
        measure(value, depth + 1, size)
    })
}

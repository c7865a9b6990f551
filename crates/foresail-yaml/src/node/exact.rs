//! Hashing a node with all of its history.

use std::hash::{Hash, Hasher};

use super::{Node, Rare};

/// A node that hashes with all that is known of it, so that what was made from one serves another with its digest.
#[derive(Clone, Copy)]
pub struct Exact<'a>(pub &'a Node);

impl Hash for Exact<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
        hash_history(self.0, &mut None, state);
    }
}

/// Most nodes are in the file of the one before, whose name then needn't be hashed again.
fn hash_history<'a>(node: &'a Node, file: &mut Option<&'a str>, state: &mut impl Hasher) {
    let Node { value: _, origin, style, block_column, rare } = node;
    let name = origin.as_ref().map(|origin| origin.file.name());
    let is_elsewhere = name != std::mem::replace(file, name);
    let (line, column) = origin.as_ref().map_or((0, 0), |origin| (origin.line, origin.column));
    let flags = u32::from_le_bytes([*style as u8, is_elsewhere.into(), rare.is_some().into(), 0]);
    [flags, line, column, *block_column].hash(state);
    if is_elsewhere {
        name.hash(state);
    }
    if let Some(Rare { spelling, mask, has_secret_key, is_made_up, replaced, notes }) = rare.as_deref() {
        (spelling, mask, has_secret_key, is_made_up, replaced.as_ref().map(Exact), notes).hash(state);
    }
    node.items().iter().for_each(|item| hash_history(item, file, state));
    node.entries().for_each(|(_, child)| hash_history(child, file, state));
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::hash::{BuildHasher, RandomState};

    use super::*;
    use crate::{Note, Origin, kustomize};

    #[test]
    fn equal_values_with_other_histories_hash_apart() {
        let read =
            |text: &str, file: &str| kustomize::parse_all(text, Some(&Origin::start_of(file))).unwrap().remove(0);
        let plain = || read("a: b", "one");
        let changed = |change: fn(&mut Node)| {
            let mut node = plain();
            change(node.entry("a"));
            node
        };
        let nodes = [
            plain(),
            read("a: b", "two"),
            read("\na: b", "one"),
            read("a:  b", "one"),
            read("a: 'b'", "one"),
            read("a: |-\n b", "one"),
            read("a: |-\n  b", "one"),
            changed(|node| node.set_spelling("B")),
            changed(|node| node.set_mask(crate::MASK)),
            changed(Node::mask_with_key),
            changed(Node::mark_made_up),
            changed(|node| node.set_replaced("c".into())),
            changed(|node| node.add_note(Note::Literal)),
        ];
        let hasher = RandomState::new();
        let hashes: HashSet<u64> = nodes.iter().map(|node| hasher.hash_one(Exact(node))).collect();
        assert!(nodes.iter().all(|node| *node == plain()));
        assert_eq!(hashes.len(), nodes.len());
        assert!(hashes.contains(&hasher.hash_one(Exact(&plain()))));
    }
}

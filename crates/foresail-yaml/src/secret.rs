use crate::{MASK, Map, Node, Path, Segment, Text, Value};

impl Node {
    /// Whether this node, or any below it, has a mask.
    pub fn has_secrets(&self) -> bool {
        self.mask().is_some()
            || match &self.value {
                Value::List(items) => items.iter().any(Node::has_secrets),
                Value::Map(map) => map.values().any(Node::has_secrets),
                _ => false,
            }
    }

    /// A copy in which each masked node is the text of its mask, with its origin and no other history.
    #[must_use]
    pub fn redacted(&self) -> Node {
        self.redacted_if_secret().unwrap_or_else(|| self.clone())
    }

    /// A copy with real values, in which all that a masked list or map holds is masked too, keys included. So a node
    /// that is taken out of it still knows that it is secret.
    #[must_use]
    pub fn with_masks_spread(&self) -> Node {
        let mut copy = self.clone();
        copy.spread_masks();
        copy
    }

    fn spread_masks(&mut self) {
        if !self.has_secrets() {
            return;
        }
        let is_masked = self.mask().is_some();
        let spread = |child: &mut Node, mask: fn(&mut Node)| {
            if is_masked {
                mask(child);
            }
            child.spread_masks();
        };
        match &mut self.value {
            Value::List(items) => items.make_mut().iter_mut().for_each(|item| spread(item, |item| item.set_mask(MASK))),
            Value::Map(map) => map.iter_mut().for_each(|(_, child)| spread(child, Node::mask_with_key)),
            _ => {}
        }
    }

    /// `path` as it may be shown: it ends in a mask at the first step that is secret in this node.
    pub fn shown_path(&self, path: &Path) -> Path {
        let mut shown = Path::new();
        let mut node = Some(self);
        for segment in path.segments() {
            let below = node.and_then(|node| node.at(&Path::from_iter([segment.clone()])));
            if node.is_some_and(|node| node.mask().is_some()) || below.is_some_and(Node::has_secret_key) {
                return shown.join(Segment::from(MASK));
            }
            shown.push(segment.clone());
            node = below;
        }
        shown
    }

    /// `None` if there is nothing to hide, so that such parts stay shared.
    fn redacted_if_secret(&self) -> Option<Node> {
        let redacted = match (self.mask(), &self.value) {
            (Some(mask), _) => Node::from(mask),
            (None, Value::List(items)) => redact_all(items.iter())?.into(),
            (None, Value::Map(map)) => Map::from_iter(map.shown_keys().zip(redact_all(map.values())?)).into(),
            (None, _) => return None,
        };
        Some(redacted.with_origin(self.origin.clone()))
    }
}

impl Map {
    /// Its keys in order, with a numbered mask in the place of each secret one.
    pub fn shown_keys(&self) -> impl Iterator<Item = Text> {
        let mut hidden = 0;
        self.iter().map(move |(key, node)| {
            if !node.has_secret_key() {
                return key.clone();
            }
            hidden += 1;
            if hidden == 1 { MASK.into() } else { format!("{MASK}{hidden}").into() }
        })
    }
}

fn redact_all<'a>(nodes: impl Iterator<Item = &'a Node> + Clone) -> Option<Vec<Node>> {
    let mut rest = nodes.clone();
    let (clean, first) =
        rest.by_ref().enumerate().find_map(|(index, node)| Some((index, node.redacted_if_secret()?)))?;
    Some(nodes.take(clean).cloned().chain([first]).chain(rest.map(Node::redacted)).collect())
}

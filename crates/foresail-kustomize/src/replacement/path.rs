//! Paths such as `spec.containers.[name=app].env.0.value`.

use foresail_yaml::{List, MASK, Map, Node, Text, kustomize};

use crate::config::split_escaped;
use crate::error::{ErrorKind, Result, mismatch};
use crate::limits;
use crate::pattern::compile;
use crate::resource::Resource;
use crate::scalar::{is_scalar, text_of};

#[derive(Clone)]
pub(super) enum Step {
    Key(Text),
    Index(usize),
    /// `*`
    Every,
    /// `[key=value]`, or `[=value]` among scalars.
    Where {
        key: Text,
        value: Text,
    },
}

impl Step {
    fn new(part: &str) -> Self {
        let condition = part.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.split_once('='));
        match (condition, part.parse()) {
            (Some((key, value)), _) => Self::Where { key: key.into(), value: value.into() },
            (_, Ok(index)) => Self::Index(index),
            _ if part == "*" => Self::Every,
            _ => Self::Key(part.into()),
        }
    }

    /// Where this step leads when reading, where a condition is an equality and `-` is the last item.
    pub(super) fn position(&self, items: &[Node]) -> Option<usize> {
        match self {
            Self::Key(key) if key == "-" => items.len().checked_sub(1),
            Self::Index(index) => (*index < items.len()).then_some(*index),
            Self::Where { key, value } => items.iter().position(|item| compared(item, key).as_ref() == Some(value)),
            Self::Key(_) | Self::Every => None,
        }
    }

    pub(super) fn follow<'n>(&self, node: &'n Node) -> Option<&'n Node> {
        match (self, node.as_list()) {
            (_, Some(items)) => items.get(self.position(items)?),
            (Self::Key(key), None) => node.get(key),
            _ => None,
        }
    }
}

fn compared(item: &Node, key: &str) -> Option<Text> {
    if key.is_empty() { Some(text_of(item)) } else { item.get(key).map(text_of) }
}

pub(crate) struct FieldPath {
    pub(super) text: Text,
    pub(super) steps: Vec<Step>,
}

type Visitor<'a> = dyn FnMut(&mut Node) -> Result<()> + 'a;

impl FieldPath {
    /// A dot within brackets separates nothing. The empty path is `metadata.name`.
    pub(crate) fn new(path: &str) -> Self {
        let path = if path.is_empty() { "metadata.name" } else { path };
        Self::from_parts(path, dotted_parts(path))
    }

    /// As [`FieldPath::new`], and `ports[0]` stands for `ports.0`.
    pub(crate) fn with_indexes(path: &str) -> Self {
        let mut path = Self::new(path);
        let split = |step: Step| {
            let indexed = if let Step::Key(key) = &step {
                key.strip_suffix(']').and_then(|key| key.rsplit_once('['))
            } else {
                None
            };
            match indexed.and_then(|(key, index)| Some((key, index.parse().ok()?))) {
                Some(("", index)) => vec![Step::Index(index)],
                Some((key, index)) => vec![Step::Key(key.into()), Step::Index(index)],
                None => vec![step],
            }
        };
        path.steps = path.steps.into_iter().flat_map(split).collect();
        path
    }

    pub(crate) fn from_parts(path: &str, parts: Vec<Text>) -> Self {
        Self { text: path.into(), steps: parts.iter().map(|part| Step::new(part.trim())).collect() }
    }

    /// A copy of the field, which is masked if it is a Secret's data, so that it stays secret wherever it goes.
    pub(crate) fn read(&self, resource: &Resource) -> Option<Node> {
        let mut is_secret = resource.id.gvk.kind == "Secret"
            && matches!(self.steps.first(), Some(Step::Key(key)) if key == "data" || key == "stringData");
        let follow = |node, step: &Step| {
            is_secret |= Node::mask(node).is_some();
            step.follow(node)
        };
        let mut value = self.steps.iter().try_fold(&resource.node, follow)?.clone();
        if is_secret {
            value.set_mask(MASK);
        }
        Some(value)
    }

    /// Calls `visit` for each field that fits, and fails if none does. With `create`, missing fields are made on the
    /// way: the last as null if that value is a scalar.
    pub(crate) fn write(&self, root: &mut Node, create: Option<&Node>, visit: &mut Visitor) -> Result<()> {
        limits::check_depth(self.steps.len())?;
        let mut found = false;
        self.walk(root, &self.steps, create, &mut |field| {
            found = true;
            visit(field)
        })?;
        if found { Ok(()) } else { Err(ErrorKind::NoSuchPath(self.text.to_string()).into()) }
    }

    fn walk(&self, node: &mut Node, steps: &[Step], create: Option<&Node>, visit: &mut Visitor) -> Result<()> {
        let Some((step, rest)) = steps.split_first() else { return visit(node) };
        if node.is_null() {
            return Ok(());
        }
        let blank = create.map(|value| match rest.first() {
            None if is_scalar(value) => Node::null(),
            None | Some(Step::Key(_)) => Map::new().into(),
            Some(_) => List::new().into(),
        });
        if let Step::Key(key) = step {
            let wrong = mismatch(self.text.as_str(), "a map on the way", node);
            let map = node.as_map_mut().ok_or(wrong)?;
            if let Some(blank) = blank.filter(|_| !map.contains_key(key)) {
                map.insert(key.clone(), blank);
            }
            return map.get_mut(key).map_or(Ok(()), |field| self.walk(field, rest, create, visit));
        }
        let wrong = mismatch(self.text.as_str(), "a list on the way", node);
        let items = node.as_list_mut().ok_or(wrong)?;
        for position in self.positions(step, items, blank)? {
            self.walk(&mut items.make_mut()[position], rest, create, visit)?;
        }
        Ok(())
    }

    /// The items that `step` picks when writing, where a condition is a regular expression that needn't match whole.
    fn positions(&self, step: &Step, items: &mut List, blank: Option<Node>) -> Result<Vec<usize>> {
        match step {
            Step::Key(_) | Step::Every => Ok((0..items.len()).collect()),
            Step::Index(index) => {
                items.extend(blank.filter(|_| *index == items.len()));
                step.position(items)
                    .map(|index| vec![index])
                    .ok_or_else(|| ErrorKind::NoSuchPath(self.text.to_string()).into())
            }
            Step::Where { key, value } => {
                let is_plain = crate::pattern::is_name(value) && !value.contains('.');
                let regex = (!is_plain).then(|| compile(value, value)).transpose()?;
                let fits = |text: Text| {
                    regex.as_ref().map_or_else(|| text.contains(value.as_str()), |regex| regex.is_match(text.as_str()))
                };
                let positions: Vec<_> =
                    (0..items.len()).filter(|&index| compared(&items[index], key).is_some_and(fits)).collect();
                if !positions.is_empty() || blank.is_none() {
                    return Ok(positions);
                }
                let value = kustomize::plain_scalar(value);
                items.push(if key.is_empty() { value } else { Map::from_iter([(key.clone(), value)]).into() });
                Ok(vec![items.len() - 1])
            }
        }
    }
}

fn dotted_parts(path: &str) -> Vec<Text> {
    let mut pieces = split_escaped(path, '.').into_iter();
    let mut parts = Vec::new();
    while let Some(mut part) = pieces.next() {
        if part.starts_with('[') && !part.ends_with(']') {
            while let Some(piece) = (!part.ends_with(']')).then(|| pieces.next()).flatten() {
                part.push('.');
                part.push_str(&piece);
            }
            if !part.contains('=') {
                part = part.trim_matches(['[', ']']).into();
            }
        }
        parts.push(part);
    }
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_path_is_written_or_refused(text in r"(a|a|\.|\.|\[a=b\]|99999999999999999999|[01é*=\[\]\\(-]){0,9}", creates: bool) {
            for path in [FieldPath::new(&text), FieldPath::with_indexes(&text)] {
                let mut root = foresail_yaml::helm::parse("a: [{a: b}, [0], null]", None)?;
                path.steps.iter().try_fold(&root, |node, step| step.follow(node));
                let value = Node::from("new");
                let mut visits = 0;
                let written = path.write(&mut root, creates.then_some(&value), &mut |_| {
                    visits += 1;
                    Ok(())
                });
                prop_assert!(written.is_err() || visits > 0);
            }
        }
    }
}

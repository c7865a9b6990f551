//! What was meant by a field that its schema lacks.

use foresail_compat::nearest;
use foresail_yaml::{Path, Segment};

use crate::answer::Hint;
use crate::field::Field;
use crate::schema::{Schema, Type};

/// How many levels up, and then down, a field's place is looked for.
const REACH: usize = 3;

/// `above` ends with the map that holds the field.
pub(super) fn hint(key: &str, field: Field, above: &[(Field, &Schema)]) -> Option<Hint> {
    let (holder, schema) = above.last()?;
    if field.node.has_secret_key() || holder.review.shown(&field.path()).segments().last() != Some(&key.into()) {
        return None;
    }
    let unused = schema.properties.keys().filter(|known| holder.node.get(known).is_none());
    if let Some(near) = nearest(key, unused.map(|known| known.as_str())) {
        return Some(Hint::Meant(near.to_owned()));
    }
    let holder_path = holder.path();
    let mut homes = Vec::new();
    for (up, (ancestor, schema)) in above.iter().rev().take(REACH + 1).enumerate() {
        let start = ancestor.review.shown(&ancestor.path());
        find(key, schema, &start, REACH, &mut |home, down| {
            // Most often it is in a map of the right name, on the wrong level.
            let is_namesake = home.segments().last() == holder_path.segments().last();
            homes.push((!is_namesake, up + down, home.clone()));
        });
    }
    let (.., home) = homes.into_iter().min()?;
    let place = if home.segments().is_empty() { "at the top".to_owned() } else { format!("in `{home}`") };
    Some(Hint::Advice(format!("it belongs {place}")))
}

fn find(key: &str, schema: &Schema, path: &Path, reach: usize, found: &mut dyn FnMut(&Path, usize)) {
    if schema.properties.contains_key(key) {
        found(path, REACH - reach);
    }
    let is_writable = |name: &str| !matches!(name, "status" | "managedFields" | "ephemeralContainers");
    for (name, below) in schema.properties.iter().filter(|(name, _)| reach > 0 && is_writable(name)) {
        let below = below.resolved();
        match below.of {
            Type::Object => find(key, below, &path.join(name), reach - 1, found),
            Type::Array => {
                find(key, below.item().resolved(), &path.join(name).join(Segment::Index(0)), reach - 1, found)
            }
            _ => {}
        }
    }
}

//! Masks what differs between a real result and a decoy's.

use foldhash::{HashMap, HashSet};
use foresail_yaml::{MASK, Node, Value};

use super::decoy::Decoy;

/// Masks the parts of `real` that `decoy` has otherwise.
///
/// What only a switch turned on stays visible: the other decoy has shown whether it holds a secret.
pub(crate) fn mask_differences(real: &mut Node, decoy: &Node, kind: Decoy) {
    if real == decoy || real.mask() == Some(MASK) {
        return;
    }
    let absent = |node: &mut Node| {
        if kind == Decoy::Texts {
            node.set_mask(MASK);
        }
    };
    match (&mut real.value, &decoy.value) {
        (Value::Map(ours), Value::Map(theirs)) => {
            let keys_changed =
                ours.keys().any(|key| !theirs.contains_key(key)) && theirs.keys().any(|key| !ours.contains_key(key));
            if keys_changed && kind == Decoy::Texts {
                return real.set_mask(MASK);
            }
            for (key, child) in ours.iter_mut() {
                match theirs.get(key) {
                    Some(other) => mask_differences(child, other, kind),
                    None => absent(child),
                }
            }
        }
        (Value::List(ours), Value::List(theirs)) => {
            let same_length = ours.len() == theirs.len();
            for (index, item) in ours.make_mut().iter_mut().enumerate() {
                let name = item.get("name");
                let named =
                    || theirs.iter().find(|other| *other == item || (name.is_some() && other.get("name") == name));
                match if same_length { theirs.get(index) } else { named() } {
                    Some(other) => mask_differences(item, other, kind),
                    None => absent(item),
                }
            }
        }
        (Value::String(ours), Value::String(theirs)) if ours.contains('\n') => {
            let ours = ours.clone();
            let mask = mask_lines(&ours, real.mask().unwrap_or(&ours), theirs);
            real.set_mask(mask);
        }
        _ => real.set_mask(MASK),
    }
}

/// `shown`, which is `real` with some lines masked, with those masked too that `decoy` lacks.
fn mask_lines(real: &str, shown: &str, decoy: &str) -> String {
    let in_decoy: HashSet<&str> = decoy.split('\n').collect();
    let keys_in_decoy: HashSet<&str> = in_decoy.iter().filter_map(|line| key_of(line)).collect();
    let line = |(line, shown): (&str, &str)| match key_of(line) {
        _ if in_decoy.contains(line) || line != shown => shown.to_owned(),
        Some(key) if keys_in_decoy.contains(key) => format!("{key}{MASK}"),
        _ => format!("{}{MASK}", &line[..line.len() - line.trim_start().len()]),
    };
    real.split('\n').zip(shown.split('\n')).map(line).collect::<Vec<_>>().join("\n")
}

/// The `key: ` or `key=` that starts a line. It has a letter, so a decoy would have changed it if it were secret.
fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.split_at(line.find([':', '='])? + 1);
    key.contains(char::is_alphanumeric).then(|| &line[..line.len() - value.trim_start_matches(' ').len()])
}

/// Masks each resource by its counterpart: the one of the same name, else the next unclaimed one of its kind, else
/// one that has its name under another kind.
pub(crate) fn mask_resources<'a>(real: impl IntoIterator<Item = &'a mut Node>, decoy: &[&Node], kind: Decoy) {
    let identity =
        |node: &Node| [&node["kind"], &node["metadata"]["namespace"], &node["metadata"]["name"]].map(text_of);
    let mut unclaimed: HashMap<_, usize> = decoy.iter().enumerate().map(|(at, node)| (identity(node), at)).collect();
    let paired: Vec<_> = real.into_iter().map(|node| (unclaimed.remove(&identity(node)), node)).collect();
    let mut renamed: Vec<usize> = unclaimed.into_values().collect();
    renamed.sort_unstable();
    for (counterpart, resource) in paired {
        let alike = |field: fn(&Node) -> &Node| renamed.iter().position(|&at| field(decoy[at]) == field(resource));
        let similar = alike(|node| &node["kind"]).or_else(|| alike(|node| &node["metadata"]["name"]));
        match counterpart.or_else(|| similar.filter(|_| kind == Decoy::Texts).map(|at| renamed.remove(at))) {
            Some(at) => {
                mask_differences(resource, decoy[at], kind);
                if resource.mask().is_some() {
                    *resource = Node::from(resource.value.clone()).with_origin(resource.origin.clone());
                    mask_content(resource);
                }
            }
            None if kind == Decoy::Texts => mask_content(resource),
            None => {}
        }
    }
}

/// Masks all of a resource but what it is, for when it can't be told which parts depend on a secret.
pub(crate) fn mask_content(resource: &mut Node) {
    let Value::Map(fields) = &mut resource.value else { return };
    for (field, node) in fields.iter_mut() {
        match (field.as_str(), &mut node.value) {
            ("apiVersion" | "kind", _) => {}
            ("metadata", Value::Map(metadata)) => metadata.iter_mut().for_each(|(_, node)| node.set_mask(MASK)),
            _ => node.set_mask(MASK),
        }
    }
}

fn text_of(node: &Node) -> String {
    node.as_str().unwrap_or_default().to_owned()
}

/// Keeps only those words of a failure's message that a decoy's failure has too.
pub(crate) fn mask_message(real: &str, decoy: Option<&str>) -> String {
    let Some(decoy) = decoy else { return "it fails because of a secret's value, so the message is withheld".into() };
    let public: HashSet<&str> = decoy.split_whitespace().collect();
    let mut masked = String::new();
    for piece in real.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        if word.is_empty() || public.contains(word) {
            masked.push_str(piece);
        } else if !masked.trim_end().ends_with(MASK) {
            masked.push_str(MASK);
            masked.push_str(&piece[word.len()..]);
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use foresail_yaml::{helm, json};

    use super::*;

    fn masked(real: &str, decoy: &str, kind: Decoy) -> String {
        let mut real = helm::parse(real, None).unwrap();
        mask_differences(&mut real, &helm::parse(decoy, None).unwrap(), kind);
        json::to_string(&real.redacted())
    }

    #[test]
    fn fields_keys_and_lines_that_differ_are_masked() {
        assert_eq!(masked("{a: 1, b: [x, k]}", "{a: 1, b: [z, k]}", Decoy::Texts), r#"{"a":1,"b":["***","k"]}"#);
        assert_eq!(masked("{m: {alice: 1}}", "{m: {bmjdf: 1}}", Decoy::Texts), r#"{"m":"***"}"#);
        assert_eq!(masked(r#""a: 1\nb = x\n  c""#, r#""a: 1\nb = z\n  d""#, Decoy::Texts), r#""a: 1\nb = ***\n  ***""#);
    }

    #[test]
    fn what_a_switch_turns_on_stays_visible() {
        assert_eq!(masked("{a: true, b: 2}", "{a: false}", Decoy::Switches), r#"{"a":"***","b":2}"#);
    }

    #[test]
    fn a_message_loses_the_words_that_a_decoy_changes() {
        assert_eq!(mask_message("bad value two words here", Some("bad value uuxp xpset here")), "bad value *** here");
        assert!(!mask_message("bad hunter2", None).contains("hunter2"));
    }
}

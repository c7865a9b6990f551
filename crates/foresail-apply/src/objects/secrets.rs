//! Keeps an object's secrets out of what the API server says about it.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_yaml::{MASK, Node, Value};

/// Shorter texts are masked only where they are quoted, or they would shred the message.
const SHORTEST: usize = 4;

/// The secret texts of an object, or `None` if it has no secret.
#[derive(Debug, Clone, Default)]
pub(crate) struct Secrets(Option<Vec<String>>);

impl Secrets {
    /// What is masked in `object`, and a Secret's data.
    pub(crate) fn of(object: &Node) -> Self {
        Self::collect(object, false)
    }

    /// For an object that was stored without its masks: anything but its identity may be secret.
    pub(crate) fn assumed(object: &Node) -> Self {
        Self::collect(object, true)
    }

    fn collect(object: &Node, everything: bool) -> Self {
        let is_secret = object["kind"].as_str() == Some("Secret");
        if !(everything || is_secret || object.has_secrets()) {
            return Self(None);
        }
        let mut texts = Vec::new();
        for (field, node) in object.entries() {
            let is_data = is_secret && matches!(field.as_str(), "data" | "stringData");
            gather(node, is_data || (everything && !matches!(field.as_str(), "apiVersion" | "kind")), &mut texts);
        }
        let identity = ["name", "namespace"].map(|field| &object["metadata"][field]);
        texts.retain(|text| !identity.iter().any(|node| node.mask().is_none() && node.as_str() == Some(text)));
        let decoded = texts.iter().filter_map(|text| String::from_utf8(STANDARD.decode(text).ok()?).ok());
        let whole: Vec<String> = texts.iter().cloned().chain(decoded).collect();
        let mut texts: Vec<String> =
            whole.iter().flat_map(|text| text.lines()).map(|line| line.trim().into()).collect();
        texts.retain(|text| text.len() >= SHORTEST);
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        Self(Some(texts))
    }

    pub(crate) fn without_texts_in(&self, message: &str) -> String {
        self.0.iter().flatten().fold(message.to_owned(), |message, text| message.replace(text, MASK))
    }

    /// The server quotes values escaped, cut or changed, so all that it quotes goes, but for the names in `public`.
    pub(crate) fn scrub(&self, message: &str, public: &[&str]) -> String {
        if self.0.is_none() {
            return self.without_texts_in(message);
        }
        let mut scrubbed = String::new();
        let mut rest = message;
        while let Some((before, quoted)) = rest.split_once('"') {
            let end = closing_quote(quoted).unwrap_or(quoted.len());
            let shown = if public.contains(&&quoted[..end]) { &quoted[..end] } else { MASK };
            scrubbed.extend([before, "\"", shown, "\""]);
            rest = quoted.get(end + 1..).unwrap_or_default();
        }
        without_numbers(&self.without_texts_in(&(scrubbed + rest)))
    }
}

/// The names and namespaces in a document that were made from secrets.
pub(crate) fn secret_names(document: &Node) -> Vec<&str> {
    let own = ["name", "namespace"].map(|field| &document["metadata"][field]);
    let own = own.into_iter().filter(|node| node.mask().is_some()).filter_map(Node::as_str);
    own.chain(document["items"].items().iter().flat_map(secret_names)).collect()
}

fn gather(node: &Node, is_secret: bool, texts: &mut Vec<String>) {
    let is_masked = node.mask().is_some();
    match &node.value {
        Value::List(items) => items.iter().for_each(|item| gather(item, is_secret || is_masked, texts)),
        Value::Map(map) => {
            let secret_keys = map.iter().filter(|(_, child)| is_masked || child.has_secret_key());
            texts.extend(secret_keys.map(|(key, _)| key.to_string()));
            map.values().for_each(|child| gather(child, is_secret || is_masked, texts));
        }
        Value::Null | Value::Bool(_) => {}
        _ => texts.extend(node.scalar_text().filter(|_| is_secret || is_masked).map(String::from)),
    }
}

fn closing_quote(quoted: &str) -> Option<usize> {
    let mut is_escaped = false;
    quoted.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

/// Numbers are not quoted.
fn without_numbers(message: &str) -> String {
    ["value: ", "Value:"].iter().fold(message.to_owned(), |message, lead| {
        let mut pieces = message.split(lead);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, piece| {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
            [done.as_str(), *lead, if rest.len() < piece.len() { MASK } else { "" }, rest].concat()
        })
    })
}

#[cfg(test)]
mod tests {
    use foresail_yaml::helm;

    use super::*;

    #[test]
    fn a_key_that_is_secret_leaves_a_message() {
        let mut secret = helm::parse("{kind: Secret, data: {stray/line: ''}}", None).unwrap();
        secret.entry("data").entry("stray/line").mask_with_key();
        assert_eq!(Secrets::of(&secret).scrub("data[stray/line]: Invalid value", &[]), "data[***]: Invalid value");
    }

    #[test]
    fn quoted_and_bare_secrets_leave_a_message() {
        let mut object =
            helm::parse("{kind: Service, metadata: {name: web}, spec: {a: 'hunter\"2', b: 7}}", None).unwrap();
        let message = r#"Service "web" is invalid: a: Invalid value: "HUNTER\"2": b: Invalid value: 7: no"#;
        assert_eq!(Secrets::of(&object).scrub(message, &["web"]), message);
        object.entry("spec").entry("a").set_mask(MASK);
        let expected = r#"Service "web" is invalid: a: Invalid value: "***": b: Invalid value: ***: no"#;
        assert_eq!(Secrets::of(&object).scrub(message, &["web"]), expected);
    }

    #[test]
    fn a_secrets_data_goes_encoded_or_not() {
        let object = helm::parse("{kind: Secret, data: {a: aHVudGVyMg==}}", None).unwrap();
        assert_eq!(Secrets::of(&object).scrub("denied: hunter2 aHVudGVyMg==", &[]), "denied: *** ***");
    }

    #[test]
    fn a_stored_object_keeps_only_its_name() {
        let object = helm::parse("{kind: Pod, metadata: {name: shop}, spec: {a: hunter2}}", None).unwrap();
        assert_eq!(Secrets::assumed(&object).scrub("Pod shop: hunter2", &[]), "Pod shop: ***");
    }
}

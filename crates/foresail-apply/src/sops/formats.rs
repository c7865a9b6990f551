//! The layouts of SOPS files: YAML, JSON, dotenv, and JSON around any other file.

use foresail_yaml::{Node, Origin, Value, helm, json, kustomize};

pub(super) struct File {
    layout: Layout,
    /// In the order of the file, which the MAC depends on.
    pub leaves: Vec<Leaf>,
    /// The data key, encrypted for each age recipient.
    pub envelopes: Vec<String>,
    pub mac: String,
    pub last_modified: String,
    pub mac_only_encrypted: bool,
}

pub(super) struct Leaf {
    /// The keys that lead to it, each with a colon, to which its encryption is bound.
    pub path: String,
    pub node: Node,
}

enum Layout {
    Yaml(Vec<Node>),
    Json(Node),
    Dotenv,
    Binary,
}

impl File {
    pub(super) fn read(name: &str, content: &[u8]) -> Option<Self> {
        let text = foresail_yaml::decode(content, None).ok()?;
        if text.lines().any(|line| line.starts_with("sops_mac=")) {
            return Self::dotenv(&text);
        }
        let start = Origin::start_of(name);
        let is_json = text.trim_start().starts_with('{');
        let mut documents = if is_json {
            vec![json::parse(&text, Some(&start)).ok()?]
        } else {
            kustomize::parse_lenient(&text, Some(&start)).ok()?.documents
        };
        let sops = documents.first()?["sops"].clone();
        let mut leaves = Vec::new();
        for document in &mut documents {
            document.as_map_mut()?.remove("sops");
            gather(document, "", &mut leaves);
        }
        // Maps are sorted, but each node knows where it stood.
        leaves.sort_by_key(|leaf| leaf.node.origin.as_ref().map(|origin| (origin.line, origin.column)));
        let layout = match &leaves[..] {
            _ if !is_json => Layout::Yaml(documents),
            [only] if only.path == "data:" && !name.ends_with(".json") => Layout::Binary,
            _ => Layout::Json(documents.remove(0)),
        };
        // With several groups, the key is split between them.
        let recipients = if let [group] = sops["key_groups"].items() { &group["age"] } else { &sops["age"] };
        Some(Self {
            layout,
            leaves,
            envelopes: recipients
                .items()
                .iter()
                .filter_map(|recipient| Some(recipient["enc"].as_str()?.to_owned()))
                .collect(),
            mac: sops["mac"].as_str()?.to_owned(),
            last_modified: sops["lastmodified"].as_str().unwrap_or_default().to_owned(),
            mac_only_encrypted: sops["mac_only_encrypted"].as_bool() == Some(true),
        })
    }

    fn dotenv(text: &str) -> Option<Self> {
        let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        let pairs = pairs.map(|(key, value)| (key, value.replace("\\n", "\n")));
        let (sops, own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key.starts_with("sops_"));
        let field = |name: &str| sops.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone());
        let envelopes = sops.iter().filter(|(key, _)| key.starts_with("sops_age__") && key.ends_with("_enc"));
        Some(Self {
            layout: Layout::Dotenv,
            leaves: own.into_iter().map(|(key, value)| Leaf { path: format!("{key}:"), node: value.into() }).collect(),
            envelopes: envelopes.map(|(_, envelope)| envelope.clone()).collect(),
            mac: field("sops_mac")?,
            last_modified: field("sops_lastmodified").unwrap_or_default(),
            mac_only_encrypted: field("sops_mac_only_encrypted").is_some_and(|switch| switch == "true"),
        })
    }

    pub(super) fn is_binary(&self) -> bool {
        matches!(self.layout, Layout::Binary)
    }

    /// The plain file. YAML and JSON keep their meaning, but not their comments or the order of their keys.
    pub(super) fn write(&self, restore: &dyn Fn(&mut Node)) -> String {
        let plain = |node: &Node| {
            let mut node = node.clone();
            restore(&mut node);
            node
        };
        match &self.layout {
            Layout::Yaml(documents) => {
                documents.iter().map(|document| helm::to_yaml(&plain(document))).collect::<Vec<_>>().join("---\n")
            }
            Layout::Json(document) => json::to_string_pretty(&plain(document)),
            Layout::Binary => String::new(),
            Layout::Dotenv => {
                let line = |Leaf { path, node }: &Leaf| {
                    let value = plain(node).as_str().unwrap_or_default().replace('\n', "\\n");
                    format!("{}={value}\n", path.trim_end_matches(':'))
                };
                self.leaves.iter().map(line).collect()
            }
        }
    }
}

fn gather(node: &Node, path: &str, leaves: &mut Vec<Leaf>) {
    match &node.value {
        Value::Map(map) => map.iter().for_each(|(key, child)| gather(child, &format!("{path}{key}:"), leaves)),
        Value::List(items) => items.iter().for_each(|item| gather(item, path, leaves)),
        _ => leaves.push(Leaf { path: path.to_owned(), node: node.clone() }),
    }
}

//! The layouts of SOPS files: YAML, JSON, dotenv, INI, and JSON around any other file.

use foresail_yaml::{Node, Origin, Value, helm, json, kustomize};

use super::flat::{self, Section};

pub(super) struct File {
    layout: Layout,
    /// In the order of the file, which the MAC depends on.
    pub leaves: Vec<Leaf>,
    /// What SOPS has added: the encrypted data key, and the MAC.
    pub metadata: Node,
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
    Ini(Vec<Section>),
    Binary,
}

impl File {
    pub(super) fn read(name: &str, content: &[u8]) -> Option<Self> {
        let text = foresail_yaml::decode(content, None).ok()?;
        if text.lines().any(|line| line.starts_with("sops_mac=")) {
            return Some(Self::dotenv(&text));
        }
        if text.lines().any(|line| line == "[sops]") {
            return Self::ini(&text);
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
        sops["mac"].as_str()?;
        Some(Self { layout, leaves, metadata: sops })
    }

    fn dotenv(text: &str) -> Self {
        let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        let metadata =
            flat::metadata(pairs.clone().filter_map(|(key, value)| Some((key.strip_prefix("sops_")?, value))));
        let leaf =
            |(key, value): (&str, &str)| Leaf { path: format!("{key}:"), node: value.replace("\\n", "\n").into() };
        let leaves = pairs.filter(|(key, _)| !key.starts_with("sops_")).map(leaf).collect();
        Self { layout: Layout::Dotenv, leaves, metadata }
    }

    fn ini(text: &str) -> Option<Self> {
        let mut sections = flat::read_ini(text)?;
        let sops = sections.remove(sections.iter().position(|section| section.name == "sops")?);
        let mut leaves = Vec::new();
        for Section { name, pairs } in &sections {
            leaves.extend(
                pairs.iter().map(|(key, value)| Leaf { path: format!("{name}:{key}:"), node: value.as_str().into() }),
            );
        }
        let metadata = flat::metadata(sops.pairs.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        Some(Self { layout: Layout::Ini(sections), leaves, metadata })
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
            Layout::Ini(sections) => {
                flat::write_ini(sections, |value| plain(&value.into()).as_str().unwrap_or_default().to_owned())
            }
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

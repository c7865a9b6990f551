//! The settings that keep a pull request from reaching a host, which hold even if the file is broken.

use foresail_yaml::Node;

pub(crate) struct Guards {
    pub allowed_hosts: Option<Vec<String>>,
    pub offline: bool,
}

impl Guards {
    /// From a file that is not valid. If it has a list of hosts that can't be read, none is allowed.
    pub(crate) fn salvaged(text: &str) -> Self {
        let Ok(documents) = foresail_yaml::kustomize::parse_all(text, None) else {
            // It is not even YAML, so its words are all that there is to go by.
            let allowed_hosts = text.contains("allowedHosts").then(Vec::new);
            return Self { allowed_hosts, offline: text.contains("offline: true") };
        };
        let setting = |key: &str| documents.iter().map(|document| &document[key]).find(|node| !node.is_null());
        let hosts =
            |list: &Node| list.items().iter().map(|host| host.as_str().map(str::to_owned)).collect::<Option<_>>();
        Self {
            allowed_hosts: setting("allowedHosts").map(|list| hosts(list).unwrap_or_default()),
            offline: setting("offline").and_then(Node::as_bool).unwrap_or_default(),
        }
    }
}

//! A kustomization's own `openapi` file.

use foresail_yaml::Node;

use crate::gvk::Gvk;

const GVK: &str = "x-kubernetes-group-version-kind";

/// How many `$ref`s may lead to one schema; more can only be a loop.
const LONGEST_CHAIN: usize = 32;

pub(crate) struct OpenApi {
    definitions: Node,
    kinds: Vec<(Gvk, Node)>,
    cluster_scoped: Vec<Gvk>,
}

fn gvk(node: &Node) -> Gvk {
    let text = |key| node[key].as_str().unwrap_or_default().into();
    Gvk { group: text("group"), version: text("version"), kind: text("kind") }
}

impl OpenApi {
    pub(super) fn new(document: Node) -> Self {
        let definitions = document["definitions"].clone();
        let kinds = definitions
            .entries()
            .flat_map(|(_, schema)| schema[GVK].items().iter().map(|kind| (gvk(kind), schema.clone())));
        let served = |namespaced: bool| -> Vec<Gvk> {
            let paths =
                document["paths"].entries().filter(|(path, _)| path.contains("namespaces/{namespace}") == namespaced);
            paths.filter_map(|(_, methods)| methods["get"].get(GVK).map(gvk)).collect()
        };
        let namespaced = served(true);
        let mut cluster_scoped = served(false);
        cluster_scoped.retain(|kind| !namespaced.contains(kind));
        Self { kinds: kinds.collect(), definitions, cluster_scoped }
    }

    pub(super) fn is_cluster_scoped(&self, gvk: &Gvk) -> bool {
        self.cluster_scoped.contains(gvk)
    }

    pub(super) fn definition(&self, gvk: &Gvk) -> Option<&Node> {
        self.kinds.iter().find(|(kind, _)| kind == gvk).map(|(_, schema)| schema)
    }

    pub(super) fn resolve<'a>(&'a self, mut schema: &'a Node) -> Option<&'a Node> {
        for _ in 0..=LONGEST_CHAIN {
            let Some(reference) = schema["$ref"].as_str() else { return Some(schema) };
            schema = self.definitions.get(reference.strip_prefix("#/definitions/")?)?;
        }
        None
    }
}

pub(super) fn merge_keys(schema: &Node) -> Option<Vec<&str>> {
    schema["x-kubernetes-patch-strategy"].as_str()?.split(',').find(|&strategy| strategy == "merge")?;
    let single = std::slice::from_ref(&schema["x-kubernetes-patch-merge-key"]);
    Some(schema["x-kubernetes-list-map-keys"].as_list().unwrap_or(single).iter().filter_map(Node::as_str).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_references_may_reach_the_limit() {
        let resolves = |length: usize| {
            let links: String = (0..length).map(|n| format!("d{n}: {{$ref: '#/definitions/d{}'}},", n + 1)).collect();
            let document = foresail_yaml::helm::parse(&format!("definitions: {{{links} d{length}: {{}}}}"), None);
            let schemas = OpenApi::new(document.unwrap());
            schemas.resolve(&schemas.definitions["d0"]).is_some()
        };
        assert_eq!([32, 33].map(resolves), [true, false]);
    }
}

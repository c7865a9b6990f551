//! A revision as Helm stores it.

use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use foresail_engine::live::{Package, Template};
use foresail_helm::{Chart, ChartFile, HookEvent};
use foresail_yaml::{Map, Node, helm};
use serde_json::{Value, json};

use super::history::{Revision, Stamp, Status};
use super::policy::Action;
use crate::error::{Error, Result};
use crate::json::{from_node, items, map_at, text};
use crate::objects::secret_names;

/// Our own key in a record, which Helm passes over.
const SECRET_NAMES: &str = "foresail_secret_names";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A Secret holds a mebibyte, which no real release makes a hundredth of its size.
const MAX_UNPACKED: u64 = 256 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub revision: Revision,
    /// Helm's JSON. What we don't know of it is kept.
    pub content: Value,
    /// The Secret's labels and annotations, a user's own included.
    pub metadata: Value,
}

impl Record {
    pub(super) fn content_of(name: &str, namespace: &str, chart: &Chart, values: &Node, package: &Package) -> Value {
        let files = |files: &[ChartFile]| -> Vec<Value> {
            files.iter().map(|file| json!({"name": file.name, "data": STANDARD.encode(&file.content)})).collect()
        };
        let document = |made: &Template| format!("---\n# Source: {}\n{}", made.name, helm::to_yaml(&made.object));
        let all = package.manifests.iter().chain(&package.hooks);
        json!({
            SECRET_NAMES: all.flat_map(|made| secret_names(&made.object)).collect::<Vec<_>>(),
            "name": name,
            "namespace": namespace,
            "info": {"notes": package.notes},
            "chart": {
                "metadata": chart.metadata().to_node(),
                "lock": chart.lock(),
                "templates": files(chart.templates()),
                "files": files(chart.files()),
                "values": defaults(chart),
                "schema": chart.schema().map(|schema| STANDARD.encode(&schema.content)),
            },
            "config": from_node(values),
            "manifest": package.manifests.iter().map(document).collect::<String>(),
            "hooks": package.hooks.iter().map(hook_entry).collect::<Vec<_>>(),
        })
    }

    /// A pending revision with this content, which follows `previous`.
    pub(super) fn new(mut content: Value, number: u32, stamp: Stamp, previous: Option<&Self>) -> Self {
        let first = previous.map(|previous| text(&previous.content["info"]["first_deployed"]));
        let now = now();
        let notes = content["info"]["notes"].take();
        let first = first.filter(|time| !time.is_empty()).unwrap_or(&now);
        content["info"] = json!({"first_deployed": first, "last_deployed": now, "notes": notes});
        content["version"] = json!(number);
        content["apply_method"] = json!("ssa");
        let labels = previous.map_or(json!({}), |previous| previous.metadata["labels"].clone());
        let status = Status::Pending(stamp.action);
        let revision = Revision { number, status, stamp: Some(stamp), written: None };
        let mut record = Self { revision, content, metadata: json!({"labels": labels}) };
        record.set_status(status, None);
        record
    }

    /// With no `description`, a pending revision gets Helm's and any other keeps its own.
    pub(super) fn set_status(&mut self, status: Status, description: Option<&str>) {
        self.revision.status = status;
        let info = map_at(&mut self.content, "info");
        info["status"] = json!(status.as_str());
        let usual = match status {
            Status::Pending(Action::Install) => Some("Initial install underway"),
            Status::Pending(Action::Upgrade) => Some("Preparing upgrade"),
            _ => None,
        };
        if let Some(description) = description.or(usual) {
            info["description"] = json!(description);
        }
        if status == Status::Uninstalling {
            info["deleted"] = json!(now());
        }
    }

    pub(super) fn namespace(&self) -> &str {
        text(&self.content["namespace"])
    }

    /// The names in its manifests that were made from secrets.
    pub(super) fn secret_names(&self) -> impl Iterator<Item = &str> {
        items(&self.content[SECRET_NAMES]).iter().map(text)
    }

    /// What the Secret's key `release` holds, as the API carries it.
    pub(super) fn encode(&self) -> String {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let packed = packer.write_all(self.content.to_string().as_bytes()).and_then(|()| packer.finish());
        STANDARD.encode(STANDARD.encode(packed.expect("writing to memory doesn't fail")))
    }

    pub(super) fn decode(secret: &Value) -> Result<Self> {
        let read = || {
            let mut bytes = STANDARD.decode(STANDARD.decode(text(&secret["data"]["release"])).ok()?).ok()?;
            if bytes.starts_with(&GZIP_MAGIC) {
                let packed = std::mem::take(&mut bytes);
                GzDecoder::new(&packed[..]).take(MAX_UNPACKED).read_to_end(&mut bytes).ok()?;
            }
            let content = serde_json::from_slice(&bytes).ok().filter(Value::is_object)?;
            let labels = &secret["metadata"]["labels"];
            let annotations = &secret["metadata"]["annotations"];
            let metadata = json!({"labels": labels, "annotations": annotations});
            Some(Self { revision: Revision::of(secret)?, content, metadata })
        };
        let secret = crate::api::Reference::of(secret);
        read().ok_or_else(|| Error::Invalid(format!("{secret} is not a release that Helm could read; delete it")))
    }
}

/// A hook as Helm stores it.
fn hook_entry(hook: &Template) -> Value {
    let metadata = &hook.object["metadata"];
    let written =
        |field: &Node| if field.is_null() { String::new() } else { field.scalar_text().unwrap_or_default().into() };
    let words = |key: &str| -> Vec<String> {
        let list = metadata["annotations"].get(key).map(written);
        list.iter().flat_map(|list| list.split(',')).map(|word| word.trim().to_lowercase()).collect()
    };
    json!({
        "name": written(&metadata["name"]),
        "kind": hook.object["kind"],
        "path": hook.name.as_str(),
        "manifest": helm::to_yaml(&hook.object),
        "events": HookEvent::all_of(&hook.object).into_iter().flatten().map(HookEvent::as_str).collect::<Vec<_>>(),
        "weight": written(&metadata["annotations"]["helm.sh/hook-weight"]).parse::<i64>().unwrap_or_default(),
        "delete_policies": words("helm.sh/hook-delete-policy"),
        "last_run": {"phase": ""},
    })
}

/// Helm stores no subcharts, but has their defaults in the parent's, where `helm get values --all` finds them.
fn defaults(chart: &Chart) -> Node {
    let mut all = Node::from(Map::new());
    for dependency in chart.metadata().dependencies.iter().flatten() {
        if let Some(subchart) = chart.subcharts().iter().find(|found| found.metadata().name == dependency.name) {
            *all.entry(dependency.key()) = defaults(subchart);
        }
    }
    if chart.default_values().as_map().is_some() {
        helm::merge_values(&mut all, chart.default_values());
    }
    all
}

pub(super) fn now() -> String {
    jiff::Timestamp::now().to_string()
}

/// The documents of a stored manifest.
pub(super) fn documents(manifest: &str) -> Result<Vec<Node>> {
    let parse = |document: &str| {
        // The parser's message would quote the text.
        helm::parse_keeping_integers(&format!("{}\n", document.trim_start_matches('-')), None)
            .map_err(|_| Error::Invalid("the stored manifest is not valid YAML".into()))
    };
    format!("\n{}", manifest.strip_suffix('\n').unwrap_or(manifest)).split("\n---").map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_reads_back_as_it_was_written() {
        let objects =
            ["{a: \"x\\n---\\ny\\n\\n\", b: 'yes', c: 9007199254740993}", "{z: \"kept\\n\\n\"}", "{z: \"end\\n\\n\"}"];
        let objects = objects.map(|text| helm::parse_keeping_integers(text, None).unwrap());
        let manifest: String =
            objects.iter().map(|object| format!("---\n# Source: a\n{}", helm::to_yaml(object))).collect();
        assert_eq!(documents(&manifest).unwrap()[1..], objects);
    }
}

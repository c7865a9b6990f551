//! One cluster's settings: `foresail.yaml` for all clusters, then for this one, then the flags.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, anyhow, bail};
use foresail_engine::ClusterSettings;
use foresail_tree::TreePath;
use foresail_yaml::{Node, Origin, kustomize};

use super::Run;
use super::checkout::State;
use crate::config::{FILE_NAME, SourceKey};

impl Run {
    /// With no `entry`, the settings that all clusters share.
    pub(crate) fn settings(&self, state: &State, entry: Option<&TreePath>) -> Result<ClusterSettings> {
        let mut settings = ClusterSettings::default();
        let mut sources = BTreeMap::new();
        for layer in state.config.layers(entry) {
            settings.kube_version = layer.kube_version.map(|version| version.0).or(settings.kube_version);
            settings.flux_version = layer.flux_version.map(|version| version.0).or(settings.flux_version);
            settings.stock_flux = layer.stock_flux.unwrap_or(settings.stock_flux);
            settings.api_versions.extend(layer.api_versions);
            settings.vars.extend(layer.vars);
            sources.extend(layer.sources);
            for file in layer.stand_ins {
                let bytes =
                    state.repository.tree().read(&file.0).with_context(|| format!("{FILE_NAME}: `standIns`"))?;
                settings.stand_ins.extend(stand_ins(&bytes, file.0.as_str())?);
            }
        }
        for (SourceKey(key), mapping) in sources {
            match mapping.reconcile {
                Some(true) => {}
                Some(false) if self.needs.is_live => continue,
                Some(false) | None => _ = settings.preview_sources.insert(key.clone()),
            }
            settings.sources.insert(key, mapping.target);
        }
        let flags = &self.flags;
        settings.kube_version = flags.kube_version.clone().or(settings.kube_version);
        settings.flux_version = flags.flux_version.or(settings.flux_version);
        settings.stock_flux |= flags.stock_flux;
        settings.api_versions.extend(flags.api_versions.iter().cloned());
        settings.vars.extend(flags.vars.iter().cloned());
        for file in &flags.stand_ins {
            let bytes = fs::read(file).with_context(|| format!("can't read `--stand-in {}`", file.display()))?;
            settings.stand_ins.extend(stand_ins(&bytes, &file.to_string_lossy())?);
        }
        Ok(settings)
    }
}

/// The objects of a file, also those in a `List`, as `kubectl get -o yaml` prints them.
fn stand_ins(bytes: &[u8], name: &str) -> Result<Vec<Node>> {
    let start = Origin::start_of(name);
    let documents =
        foresail_yaml::decode(bytes, Some(&start)).and_then(|text| kustomize::parse_all(&text, Some(&start)));
    let mut objects = Vec::new();
    for document in documents.map_err(|error| anyhow!("{name}:{}: {error}", error.line()))? {
        match document.get("items") {
            Some(items) => objects.extend_from_slice(items.items()),
            None => objects.push(document),
        }
    }
    let is_named = |object: &&Node| {
        [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
            .iter()
            .all(|field| field.as_str().is_some())
    };
    if let Some(object) = objects.iter().find(|object| !is_named(object)) {
        let line = object.origin.as_ref().map_or(1, |origin| origin.line);
        bail!("{name}:{line}: a stand-in needs `apiVersion`, `kind` and `metadata.name`");
    }
    Ok(objects)
}

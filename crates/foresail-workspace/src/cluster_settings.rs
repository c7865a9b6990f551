//! One cluster's settings: `foresail.yaml` for all clusters, then for this one, then the caller's.

use std::collections::BTreeMap;
use std::fs;

use foresail_engine::{Applier, ClusterSettings};
use foresail_tree::TreePath;
use foresail_yaml::{Node, Origin, kustomize};

use crate::Result;
use crate::checkout::State;
use crate::config::{AppliedBy, DataKind, FILE_NAME, SourceKey};
use crate::error::Error;
use crate::settings::Settings;

/// What the walk is for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Preview,
    /// The result goes to a real cluster, so what `foresail.yaml` sets for previews doesn't hold.
    Apply,
}

/// With no `entry`, the settings that all clusters share.
pub(crate) fn of(
    chosen: &Settings,
    state: &State,
    entry: Option<&TreePath>,
    purpose: Purpose,
) -> Result<ClusterSettings> {
    let mut settings = ClusterSettings::default();
    let mut sources = BTreeMap::new();
    for layer in state.config.layers(entry) {
        settings.kube_version = layer.kube_version.map(|version| version.0).or(settings.kube_version);
        settings.flux_version = layer.flux_version.map(|version| version.0).or(settings.flux_version);
        settings.stock_flux = layer.stock_flux.unwrap_or(settings.stock_flux);
        settings.api_versions.extend(layer.api_versions);
        settings.vars.extend(layer.vars);
        sources.extend(layer.sources);
        settings.applier = match layer.applied_by {
            Some(AppliedBy::Flux) => Applier::Flux,
            Some(AppliedBy::Reconcile) => Applier::Reconcile,
            None => settings.applier,
        };
        layer.data_kinds.iter().for_each(|DataKind((group, kind))| settings.holders.add(group, kind));
        for file in layer.stand_ins.iter().filter(|_| purpose == Purpose::Preview) {
            let bytes = state.repository.tree().read(&file.0);
            let bytes = bytes.map_err(|error| Error::failed(format!("{FILE_NAME}: `standIns`"), error))?;
            settings.stand_ins.extend(stand_ins(&bytes, file.0.as_str())?);
        }
    }
    for (SourceKey(key), mapping) in sources {
        if !mapping.checks_digests {
            settings.unchecked_indexes.insert(key.clone());
        }
        let Some(target) = mapping.target else { continue };
        match mapping.reconcile {
            Some(true) => {}
            Some(false) if purpose == Purpose::Apply => continue,
            Some(false) | None => _ = settings.preview_sources.insert(key.clone()),
        }
        settings.sources.insert(key, target);
    }

    settings.kube_version = chosen.kube_version.clone().or(settings.kube_version);
    settings.flux_version = chosen.flux_version.or(settings.flux_version);
    settings.stock_flux |= chosen.stock_flux;
    settings.api_versions.extend(chosen.api_versions.iter().cloned());
    settings.vars.extend(chosen.vars.iter().cloned());
    for file in &chosen.stand_ins {
        let bytes = fs::read(file).map_err(|error| Error::StandInUnreadable(file.clone(), error))?;
        settings.stand_ins.extend(stand_ins(&bytes, &file.to_string_lossy())?);
    }
    Ok(settings)
}

/// The objects of a file, also those in a `List`, as `kubectl get -o yaml` prints them.
fn stand_ins(bytes: &[u8], name: &str) -> Result<Vec<Node>> {
    let start = Origin::start_of(name);
    let documents =
        foresail_yaml::decode(bytes, Some(&start)).and_then(|text| kustomize::parse_all(&text, Some(&start)));
    let mut objects = Vec::new();
    for document in documents.map_err(|error| Error::invalid_yaml(name, &error))? {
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
        return Err(Error::InvalidFile {
            file: name.to_owned(),
            line: Some(object.origin.as_ref().map_or(1, |origin| origin.line as usize)),
            message: "a stand-in needs `apiVersion`, `kind` and `metadata.name`".to_owned(),
        });
    }
    Ok(objects)
}

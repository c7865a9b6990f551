//! A pod's volumes, and what the downward API offers.

use std::collections::BTreeMap;

use super::{claim, metadata};
use crate::field::Field;
use crate::form;

/// The fields that each of the plainer sources requires.
pub(super) const REQUIRED: &[(&str, &[&str])] = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("csi", &["driver"]),
    ("flexVolume", &["driver"]),
    ("gcePersistentDisk", &["pdName"]),
    ("gitRepo", &["repository"]),
    ("glusterfs", &["endpoints", "path"]),
    ("hostPath", &["path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("local", &["path"]),
    ("nfs", &["server", "path"]),
    ("persistentVolumeClaim", &["claimName"]),
    ("rbd", &["monitors", "image"]),
    ("vsphereVolume", &["volumePath"]),
];

/// The volumes that a pod's containers can mount.
pub(super) struct Volumes<'a> {
    /// A StatefulSet's claim has no volume.
    by_name: BTreeMap<&'a str, Option<Field<'a>>>,
    is_complete: bool,
}

impl<'a> Volumes<'a> {
    /// Judges the volumes on the way. A claim takes the place of a volume of its name.
    pub(super) fn of(list: Field<'a>, claims: &[Field<'a>]) -> Self {
        let mut volumes = Self { by_name: BTreeMap::new(), is_complete: !list.is_unknown() };
        for name in claims.iter().map(|claim| claim.at("metadata.name")) {
            volumes.add(name, None);
        }
        let claimed: Vec<&str> = volumes.by_name.keys().copied().collect();
        for each in list.distinct_by("name").items() {
            let name = each.get("name");
            if name.text().is_none_or(|name| claimed.binary_search(&name).is_err()) {
                volume(each);
                volumes.add(name, Some(each));
            }
        }
        volumes
    }

    fn add(&mut self, name: Field<'a>, volume: Option<Field<'a>>) {
        self.is_complete &= !name.is_unknown();
        self.by_name.extend(name.text().map(|name| (name, volume)));
    }

    /// The volume that `name` refers to. If there is none, that is refused.
    pub(super) fn find(&self, name: Field) -> Option<Field<'a>> {
        let found = self.by_name.get(name.filled_text()?);
        if found.is_none() && self.is_complete {
            let is_shown = |volume: &Option<Field>| volume.is_some_and(|volume| !volume.get("name").has_secrets());
            let known = self.by_name.iter().filter(|(_, volume)| is_shown(volume)).map(|(name, _)| *name);
            name.must_with("name one of the pod's volumes", name.meant(known));
        }
        *found?
    }
}

/// A volume, or a PersistentVolume's `spec`, has one source: the one map in it, apart from `others`.
pub(super) fn source<'a>(holder: Field<'a>, others: &[&str]) -> Option<Field<'a>> {
    let mut sources =
        holder.entries().filter(|(key, value)| value.node.as_map().is_some() && !others.contains(&key.as_str()));
    let (kind, source) = sources.next()?;
    if let Some((_, second)) = sources.next() {
        second.refuse(format!("can't be set together with {}", source.quoted_key()));
    }
    let required = REQUIRED.iter().find(|(known, _)| kind == known).map_or(&[][..], |(_, fields)| fields);
    required.iter().for_each(|field| _ = source.get(field).required());
    match kind.as_str() {
        "csi" => _ = source.get("driver").max_length(63).is(form::ANY_CASE_SUBDOMAIN),
        "nfs" => _ = source.get("path").is(form::ABSOLUTE_PATH),
        "local" => _ = source.get("path").is(form::NO_BACKSTEPS),
        "iscsi" => _ = source.get("lun").between(0, 255),
        "hostPath" => {
            source.get("path").is(form::NO_BACKSTEPS);
            let types =
                ["", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"];
            source.get("type").one_of(&types);
        }
        _ => {}
    }
    Some(source)
}

fn volume(volume: Field) {
    volume.get("name").required().is(form::DNS_LABEL);
    source(volume, &[]);
    volume.with("emptyDir", |source| _ = source.get("sizeLimit").not_negative());
    volume.with("csi", |csi| {
        csi.with("nodePublishSecretRef", |secret| _ = secret.get("name").required().is(form::SUBDOMAIN))
    });
    volume.with("secret", |source| files(source, "secretName"));
    volume.with("configMap", |source| files(source, "name"));
    volume.with("downwardAPI", downward_files);
    volume.with("projected", projected);
    volume.with("ephemeral", |source| {
        source.get("volumeClaimTemplate").present();
        source.with("volumeClaimTemplate", |template| {
            metadata::template(template.get("metadata"));
            template.at("metadata.name").forbidden("in an ephemeral volume's claim");
            claim::spec(template.get("spec"));
        });
    });
}

fn mode(mode: Field) {
    if mode.int().is_some_and(|mode| !(0..=0o777).contains(&mode)) {
        mode.must("be from 0 to 511, which is 0777 in octal");
    }
}

fn file(file: Field) {
    file.get("path").required().is(form::FILE_PATH);
    mode(file.get("mode"));
}

fn files(source: Field, name: &'static str) {
    source.get(name).required();
    mode(source.get("defaultMode"));
    source.each("items", |item| {
        item.get("key").required();
        file(item);
    });
}

fn downward_files(source: Field) {
    const FIELDS: &[&str] =
        &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];
    mode(source.get("defaultMode"));
    source.each("items", |item| {
        file(item);
        item.exactly_one(&["fieldRef", "resourceFieldRef"]);
        item.with("fieldRef", |reference| field_reference(reference, FIELDS));
        item.with("resourceFieldRef", |reference| {
            reference.get("containerName").required();
            resource_reference(reference);
        });
    });
}

fn projected(projected: Field) {
    mode(projected.get("defaultMode"));
    let mut paths = Vec::new();
    projected.each("sources", |source| {
        source.at_most_one(&["secret", "configMap", "downwardAPI", "serviceAccountToken"]);
        source.with("secret", |source| files(source, "name"));
        source.with("configMap", |source| files(source, "name"));
        source.with("downwardAPI", downward_files);
        source.with("serviceAccountToken", |token| {
            token.get("expirationSeconds").between(600, 1 << 32);
            token.get("path").required().is(form::FILE_PATH);
        });
        for kind in ["secret", "configMap", "downwardAPI"] {
            source.get(kind).each("items", |item| paths.push(item.get("path")));
        }
    });
    super::checks::distinct(paths);
}

pub(super) fn field_reference(reference: Field, fields: &[&str]) {
    reference.get("apiVersion").one_of(&["v1"]);
    let path = reference.get("fieldPath").required();
    let Some(text) = path.filled_text() else { return };
    let key_of = |map: &str| text.strip_prefix(map)?.strip_prefix("['")?.strip_suffix("']");
    let broken = match (key_of("metadata.labels"), key_of("metadata.annotations")) {
        (Some(key), _) => !(form::LABEL_KEY.fits)(key),
        (_, Some(key)) => !(form::ANY_CASE_LABEL_KEY.fits)(key),
        _ => {
            path.one_of(fields);
            false
        }
    };
    if broken {
        path.must("have a valid key between its quotes");
    }
}

pub(super) fn resource_reference(reference: Field) {
    const RESOURCES: &[&str] = &[
        "limits.cpu",
        "limits.memory",
        "limits.ephemeral-storage",
        "requests.cpu",
        "requests.memory",
        "requests.ephemeral-storage",
    ];
    const SIZES: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];
    let resource = reference.get("resource").required();
    let Some(name) = resource.filled_text() else { return };
    if !name.starts_with("limits.hugepages-") && !name.starts_with("requests.hugepages-") {
        resource.one_of(RESOURCES);
    }
    let divisors = if name.ends_with(".cpu") { &["1m", "1"] } else { SIZES };
    let divisor = reference.get("divisor");
    let is_taken =
        |quantity| divisors.iter().chain(&["0"]).any(|text| foresail_kube::Quantity::parse(text) == Some(quantity));
    if divisor.quantity().is_some_and(|quantity| !is_taken(quantity)) {
        divisor.must(format!("be {}", crate::field::either(divisors)));
    }
}

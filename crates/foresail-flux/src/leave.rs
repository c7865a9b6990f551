//! The annotation by which git allows data to be deleted.

use foresail_kube::{Metadata, ResourceId};

/// The holders of data that `foresail reconcile` may delete on an owner's behalf. The default allows nothing.
///
/// It is written as a list, with commas or spaces between its entries. An entry is `Kind/name`,
/// `Kind/namespace/name`, or `*` for everything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DataLossLeave {
    entries: Vec<String>,
}

impl DataLossLeave {
    /// The annotation's key.
    pub const ANNOTATION: &'static str = "foresail/allow-data-loss";

    /// Reads the annotation's value.
    pub fn parse(list: &str) -> Self {
        let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        Self { entries: entries.map(str::to_owned).collect() }
    }

    /// What one HelmRelease, Kustomization or `ResourceSet` allows.
    pub fn of(owner: &impl Metadata) -> Self {
        Self::parse(owner.annotation(Self::ANNOTATION).unwrap_or_default())
    }

    /// Whether `holder` may be deleted.
    pub fn allows(&self, holder: &ResourceId) -> bool {
        self.entries.iter().any(|entry| match entry.split('/').collect::<Vec<_>>()[..] {
            ["*"] => true,
            [kind, name] => holder.kind.eq_ignore_ascii_case(kind) && holder.name == name,
            [kind, namespace, name] => {
                holder.kind.eq_ignore_ascii_case(kind) && holder.namespace == namespace && holder.name == name
            }
            _ => false,
        })
    }

    /// The entries of a form that can allow nothing, which are probably mistakes.
    pub fn malformed(&self) -> impl Iterator<Item = &str> {
        let is_part = |part: &str| !part.is_empty() && !part.contains(['*', '[', ']', '"', '\'']);
        let names_one = move |entry: &str| matches!(entry.split('/').count(), 2 | 3) && entry.split('/').all(is_part);
        self.entries.iter().map(String::as_str).filter(move |entry| *entry != "*" && !names_one(entry))
    }

    /// The annotation, as a line of YAML, that allows these holders to be deleted.
    pub fn annotation_for<'a>(holders: impl IntoIterator<Item = &'a ResourceId>) -> String {
        let entries: Vec<String> = holders.into_iter().map(|id| format!("{}/{}", id.kind, id.name)).collect();
        format!("{}: {}", Self::ANNOTATION, entries.join(", "))
    }
}

/// The annotation's value, which [`DataLossLeave::parse`] reads back.
impl std::fmt::Display for DataLossLeave {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.entries.join(", "))
    }
}

/// What any of several allows: an owner's, and those of the owners above it.
impl FromIterator<Self> for DataLossLeave {
    fn from_iter<I: IntoIterator<Item = Self>>(leaves: I) -> Self {
        Self { entries: leaves.into_iter().flat_map(|leave| leave.entries).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leave_allows_what_it_names_and_no_more() {
        let claim = ResourceId::new("v1", "PersistentVolumeClaim", "shop", "data");
        let cases = [
            ("*", true),
            ("Namespace/shop,PersistentVolumeClaim/data", true),
            ("Namespace/shop\n persistentvolumeclaim/shop/data", true),
            ("PersistentVolumeClaim/other/data", false),
            ("PersistentVolumeClaim/data-2", false),
            ("PersistentVolume/data", false),
            ("true", false),
            ("", false),
        ];
        for (list, expected) in cases {
            assert_eq!(DataLossLeave::parse(list).allows(&claim), expected, "{list}");
        }
        let advised = format!("metadata:\n  annotations:\n    {}", DataLossLeave::annotation_for([&claim]));
        assert!(DataLossLeave::of(&foresail_yaml::helm::parse(&advised, None).unwrap()).allows(&claim));
        assert_eq!(DataLossLeave::parse("true, *, Namespace/a, Namespace/*").malformed().count(), 2);
    }
}

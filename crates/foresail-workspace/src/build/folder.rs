//! A build as one file for each resource.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foresail_yaml::Node;

use super::owner::Built;
use super::writer::{Notation, Pieces};
use crate::Result;
use crate::files::{self, file_name};

/// The files of one owner.
pub(super) struct OwnerFiles {
    folder: PathBuf,
    /// Each resource's name, with no ending, and its text.
    resources: Vec<(String, String)>,
}

impl OwnerFiles {
    pub(super) fn of(built: Built<'_>) -> Self {
        let file = |object: &Node| {
            let mut text = Pieces::default();
            built.writer.object(object, &mut text);
            if built.writer.notation == Notation::Json {
                text.push("\n");
            }
            let shown = |node: &Node| built.shown(node).as_str().map(str::to_owned);
            let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
            (file_name(&parts.into_iter().filter_map(shown).collect::<Vec<_>>().join("_")), text.iter().collect())
        };
        let key = built.key();
        let folder = files::cluster_folder(built.cluster).join(key.kind.as_str());
        Self {
            folder: folder.join(file_name(&key.id.namespace)).join(file_name(&key.id.name)),
            resources: built.objects().into_iter().map(file).collect(),
        }
    }

    /// `taken` has the paths that are written so far, in lower case, since some file systems don't tell the cases apart.
    pub(super) fn write(self, root: &Path, notation: Notation, taken: &mut BTreeSet<String>) -> Result<()> {
        let ending = match notation {
            Notation::Yaml => "yaml",
            Notation::Json => "json",
        };
        for (name, text) in self.resources {
            let mut path = self.folder.join(format!("{name}.{ending}"));
            let mut number = 1;
            while !taken.insert(path.to_string_lossy().to_lowercase()) {
                number += 1;
                path = self.folder.join(format!("{name}_{number}.{ending}"));
            }
            files::write(root, &path, text.as_bytes())?;
        }
        Ok(())
    }
}

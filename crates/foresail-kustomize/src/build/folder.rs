//! Where a kustomization stands, and how it reads files.

use std::borrow::Cow;
use std::sync::Arc;

use foresail_tree::{Bytes, Tree, TreePath};
use foresail_yaml::kustomize::{Lenient, parse_lenient};
use foresail_yaml::{Node, Origin};

use super::provenance::Place;
use crate::error::{At, ErrorKind, Result};
use crate::limits::{self, Budget, MAX_NESTING};
use crate::schema::Schemas;
use crate::setting::Setting;
use crate::{Options, RemoteRef};

/// What all the kustomizations of one build share.
pub(super) struct Build<'a> {
    options: Options<'a>,
    pub(super) schemas: Schemas,
    /// Whether `buildMetadata` asks where resources came from.
    keeps_provenance: bool,
    pub(super) budget: Budget,
}

impl<'a> Build<'a> {
    pub(super) fn new(options: Options<'a>, keeps_provenance: bool) -> Self {
        Self { options, schemas: Schemas::default(), keeps_provenance, budget: Budget::default() }
    }
}

pub(crate) struct File {
    pub(crate) bytes: Bytes,
    pub(crate) start: Origin,
    pub(crate) was_encrypted: bool,
}

type Parser = fn(&str, Option<&Origin>) -> std::result::Result<Node, foresail_yaml::Error>;

impl File {
    pub(super) fn read(tree: &dyn Tree, path: &TreePath) -> Result<Self> {
        Ok(Self { bytes: tree.read(path)?, start: Origin::start_of(tree.label(path)), was_encrypted: false })
    }

    pub(crate) fn text(&self) -> Result<Cow<'_, str>> {
        Ok(foresail_yaml::decode(&self.bytes, Some(&self.start))?)
    }

    pub(crate) fn parse(&self, parser: Parser) -> Result<Node> {
        Ok(parser(&self.text()?, Some(&self.start))?)
    }
}

/// The folder of a kustomization, with the chain of those that include it.
pub(crate) struct Folder<'a> {
    build: &'a Build<'a>,
    pub(super) tree: &'a dyn Tree,
    pub(crate) dir: TreePath,
    pub(super) place: Option<Place>,
    parent: Option<&'a Folder<'a>>,
    /// The remote base that it lies in.
    remote: Option<&'a RemoteRef>,
}

impl<'a> Folder<'a> {
    pub(super) fn root(build: &'a Build, tree: &'a dyn Tree, dir: &TreePath) -> Self {
        Self {
            build,
            tree,
            dir: dir.clone(),
            place: build.keeps_provenance.then(Place::default),
            parent: None,
            remote: None,
        }
    }

    /// The folder `dir`, which this one names as `written`.
    pub(super) fn enter(&'a self, dir: TreePath, written: &str) -> Result<Self> {
        self.admit(Self {
            dir,
            place: self.place.as_ref().map(|place| place.join(written)),
            parent: Some(self),
            ..*self
        })
    }

    pub(super) fn enter_remote(&'a self, tree: &'a dyn Tree, dir: TreePath, remote: &'a RemoteRef) -> Result<Self> {
        let place = self.place.as_ref().map(|_| Place::of(remote));
        self.admit(Self { build: self.build, tree, dir, place, parent: Some(self), remote: Some(remote) })
    }

    fn admit(&self, next: Self) -> Result<Self> {
        let chain = || std::iter::successors(Some(self), |folder| folder.parent);
        // kustomize also refuses a folder above one that is being built.
        if chain().any(|folder| folder.remote == next.remote && folder.dir.starts_with(&next.dir)) {
            return Err(ErrorKind::Cycle(next.tree.label(&next.dir)).into());
        }
        limits::check("levels of kustomizations", chain().count() + 1, MAX_NESTING)?;
        self.build.budget.include_kustomization()?;
        Ok(next)
    }

    pub(crate) fn mask_secrets(&self) -> Option<fn(&mut Node)> {
        self.build.options.mask_secrets
    }

    pub(super) fn parse_resources(&self, file: &File) -> Result<Lenient> {
        let text = file.text()?;
        Ok(match self.build.options.parse {
            Some(parse) => parse(&text, &file.start)?,
            None => parse_lenient(&text, Some(&file.start))?,
        })
    }

    pub(crate) fn note_unmatched(&self, target: &Node) {
        self.build.options.unmatched.iter().for_each(|tell| tell(target));
    }

    pub(super) fn fetch(&self, reference: &RemoteRef) -> Result<(Arc<dyn Tree>, TreePath)> {
        let fetched = self
            .build
            .options
            .remote
            .map_or(Err("remote resources are turned off".into()), |remote| remote.get(reference));
        fetched.map_err(|cause| ErrorKind::Remote { url: reference.to_string(), cause }.into())
    }

    pub(super) fn read_in(&self, tree: &dyn Tree, path: &TreePath) -> Result<File> {
        let file = File::read(tree, path)?;
        self.build.budget.read_bytes(file.bytes.len())?;
        Ok(file)
    }

    /// The file that `path` names, from this folder or by URL.
    pub(crate) fn read_at(&self, path: &str) -> Result<File> {
        match RemoteRef::file(path) {
            Some(reference) => self.fetch(&reference).and_then(|(tree, path)| self.read_in(&*tree, &path)),
            None => self.read_in(self.tree, &self.dir.join(path)?),
        }
    }

    /// As [`Folder::read_at`], for a file that may be encrypted.
    pub(crate) fn read_secret_at(&self, path: &str) -> Result<File> {
        let file = self.read_at(path)?;
        let Some(decrypt) = self.build.options.decrypt.filter(|_| RemoteRef::file(path).is_none()) else {
            return Ok(file);
        };
        let bytes = decrypt(&self.dir.join(path)?, file.bytes.clone());
        let bytes = bytes.map_err(|cause| ErrorKind::Decrypt { path: file.start.file.name().into(), cause })?;
        Ok(File { was_encrypted: bytes != file.bytes, bytes, start: file.start })
    }

    pub(crate) fn read(&self, path: Setting) -> Result<File> {
        self.read_at(&path.text()?).at(path.node)
    }

    pub(crate) fn read_secret(&self, path: Setting) -> Result<File> {
        self.read_secret_at(&path.text()?).at(path.node)
    }
}

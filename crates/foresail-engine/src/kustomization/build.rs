//! The kustomize build, reused wherever what it read is provably the same.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foresail_flux::{FluxFeatures, Kind, Kustomization};
use foresail_kustomize::{Options, Order};
use foresail_tree::{EntryKind, Reads, Recorder, Tree, TreePath};
use foresail_yaml::{Exact, Node, Origin};

use super::decrypt::Decryption;
use super::generate::{self, Unlisted};
use super::parse::parse;
use super::remote::RemoteResources;
use crate::cache::{Key, Weigh};
use crate::diagnostic::nearest_sibling;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::trace::{mask_content, mask_message, mask_resources};
use crate::secrets::written::mask_secret_data;
use crate::source::{self, Source};
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic};

static BUILDS: AtomicU64 = AtomicU64::new(0);

/// All that a build depends on, but for files.
#[derive(Hash)]
struct Inputs<'a> {
    source: &'a Source,
    folder: TreePath,
    edits: Exact<'a>,
    unlisted: Unlisted,
    features: FluxFeatures,
    no_remote_bases: bool,
}

pub(crate) struct Output {
    /// Stands for all of it in a key, which spares hashing its resources with their histories.
    pub serial: u64,
    pub resources: Vec<Node>,
    /// The targets of patches that select nothing.
    pub unmatched_targets: Vec<Node>,
    pub read: Arc<Read>,
    reads: Reads,
}

/// What a build has read of the tree under review.
#[derive(Debug, Default)]
pub(crate) struct Read {
    pub folder: Option<String>,
    pub files: BTreeSet<String>,
}

impl Weigh for Output {
    fn weight(&self) -> usize {
        self.resources.weight()
    }
}

pub(super) fn kustomize(
    scope: Scope,
    source: &Source,
    kustomization: Kustomization,
    unlisted: Unlisted,
    decryption: Option<&Decryption>,
) -> Step<Arc<Output>> {
    let located = |stop: Stop| stop.at(kustomization.path_node()).at(kustomization.object().spec());
    let tree = source::open(scope, source).map_err(|stop| stop.at(kustomization.source_ref().node()))?;
    let edits = kustomization.edits_alone();
    let inputs = Inputs {
        source,
        folder: folder(&*tree, source, kustomization.path(), scope.entry).map_err(located)?,
        edits: Exact(&edits),
        unlisted,
        features: scope.features(),
        no_remote_bases: scope.controllers.of(Kind::Kustomization).no_remote_bases,
    };
    let build = || build(scope, &tree, &inputs, decryption, located);
    if decryption.is_some() {
        return build();
    }
    let key = Key::of(&inputs);
    let earlier = scope.engine.cache.get_or_fail(&key, build)?;
    if earlier.reads.hold_for(&tree, &inputs.folder) {
        return Ok(earlier);
    }
    build().inspect(|output| scope.engine.cache.set(&key, output.clone()))
}

fn build(
    scope: Scope,
    tree: &Arc<dyn Tree>,
    inputs: &Inputs,
    decryption: Option<&Decryption>,
    located: impl Fn(Stop) -> Stop,
) -> Step<Arc<Output>> {
    let recorder = Recorder::new(tree.clone());
    let unmatched = RefCell::default();
    let mut resources = run_masked(scope, &recorder, inputs, decryption, &unmatched).map_err(located)?;
    let reads = recorder.finish();
    decryption.map_or(Ok(()), |decryption| decryption.resources(&**tree, &reads, &mut resources))?;
    let read = Arc::new(if inputs.source.reads_repository() {
        Read { folder: Some(tree.label(&inputs.folder)), files: reads.files().map(|file| tree.label(file)).collect() }
    } else {
        Read::default()
    });
    let serial = BUILDS.fetch_add(1, Ordering::Relaxed);
    Ok(Arc::new(Output { serial, resources, unmatched_targets: unmatched.take(), read, reads }))
}

fn folder(tree: &dyn Tree, source: &Source, written: &str, entry: &TreePath) -> Step<TreePath> {
    let folder = TreePath::new(written)?;
    if tree.kind(&folder)? == Some(EntryKind::Folder) {
        return Ok(folder);
    }
    let holds_it =
        |root: &TreePath| source.reads_repository() && tree.kind(&root.append(&folder)) == Ok(Some(EntryKind::Folder));
    let other_root = std::iter::successors(entry.parent(), TreePath::parent).find(holds_it).map(|root| {
        format!("it is under `{root}`: if the source starts there, pass `--repo {root}`, or map it with `sources` in foresail.yaml")
    });
    let hint = other_root.unwrap_or_else(|| {
        if source.sparse.is_empty() {
            "`path` starts at the source's root; ignored files and links are not in a source".to_owned()
        } else {
            "the source has only the folders that its `sparseCheckout` lists".to_owned()
        }
    });
    let failure = Diagnostic::error(Code::MissingPath, format!("{} has no folder `{written}`", source.name));
    Err(failure.suggesting_or(nearest_sibling(tree, &folder), hint).into())
}

/// A parent's substitution can put secrets into this spec's patches.
fn run_masked(
    scope: Scope,
    tree: &dyn Tree,
    inputs: &Inputs,
    decryption: Option<&Decryption>,
    unmatched: &RefCell<Vec<Node>>,
) -> Step<Vec<Node>> {
    let Exact(edits) = inputs.edits;
    let real = run(scope, tree, inputs, edits, decryption, &|target| unmatched.borrow_mut().push(target.clone()));
    if !edits.has_secrets() {
        return real;
    }
    let mut resources = real.map_err(|stop| {
        stop.map(|failure| {
            if !scope.masks_secrets() {
                return failure;
            }
            let decoy =
                run(scope, tree, inputs, &Decoy::Texts.of(edits), decryption, &|_| ()).err().map(Stop::into_diagnostic);
            let message = mask_message(&failure.message, decoy.as_ref().map(|decoy| decoy.message.as_str()));
            Diagnostic { message, ..failure }
        })
    })?;
    for kind in Decoy::BOTH {
        match run(scope, tree, inputs, &kind.of(edits), decryption, &|_| ()) {
            Ok(decoy) => mask_resources(&mut resources, &decoy.iter().collect::<Vec<_>>(), kind),
            Err(_) => resources.iter_mut().for_each(mask_content),
        }
    }
    Ok(resources)
}

fn run(
    scope: Scope,
    tree: &dyn Tree,
    inputs: &Inputs,
    edits: &Node,
    decryption: Option<&Decryption>,
    unmatched: &dyn Fn(&Node),
) -> Step<Vec<Node>> {
    let mut kustomization = generate::kustomization(tree, &inputs.folder, inputs.unlisted)?;
    generate::edit(&mut kustomization, Kustomization(edits), tree, &inputs.folder, inputs.features);
    let remote = RemoteResources::new(scope);
    let decrypt = decryption.map(|decryption| |path: &TreePath, content| decryption.file(path, content));
    let parse = |text: &str, start: &Origin| parse(scope.engine, text, start);
    let mut options = Options::default();
    options.parse = Some(&parse);
    options.order = Order::Input;
    options.unmatched = Some(unmatched);
    options.remote = Some(&remote);
    options.mask_secrets = Some(mask_secret_data);
    options.decrypt = decrypt.as_ref().map(|decrypt| decrypt as _);
    foresail_kustomize::build_with(tree, &inputs.folder, kustomization, &options).map_err(|error| match remote.stop() {
        Some(stop) => stop.map(|failure| failure.at_origin(error.origin())),
        None => generate::failure(error),
    })
}

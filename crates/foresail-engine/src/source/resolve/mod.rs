//! From a reference to a [`Source`].

mod generated;
mod path_pattern;
mod verify;

use foresail_flux::fetch::{Access, Location, Request};
use foresail_flux::{self as flux, GitReference, Kind, ObjectKey, Reference, TagFilter};
use foresail_tree::TreePath;
use foresail_yaml::Node;

use super::address::same_repository;
use super::model::{Include, Place, Source};
use super::submodules::Submodules;
use crate::index::{credential_keys, credentials};
use crate::scope::Scope;
use crate::stop::{Need, Step};
use crate::{Code, Diagnostic, SourceMapping, unknown};

/// How deeply sources may include or be generated from each other.
const MAX_DEPTH: usize = 8;

/// Follows references from one object, and collects what is worth saying on the way.
pub(crate) struct Resolver<'a, 'n> {
    scope: Scope<'a>,
    notes: &'n mut Vec<Diagnostic>,
    /// The sources that are being followed, outermost first.
    chain: Vec<ObjectKey>,
}

impl<'a, 'n> Resolver<'a, 'n> {
    pub(crate) fn new(scope: Scope<'a>, notes: &'n mut Vec<Diagnostic>) -> Self {
        Self { scope, notes, chain: Vec::new() }
    }

    fn mapping(&self, key: &ObjectKey) -> Step<Option<&'a SourceMapping>> {
        let scope = self.scope;
        let Some(mapping) = scope.settings.sources.get(key) else { return Ok(None) };
        scope.engine.mapped.set(key, ());
        let changes_nothing = key == scope.root_source && *mapping == SourceMapping::Folder(TreePath::root());
        if scope.environment.is_live() && !changes_nothing && scope.settings.preview_sources.contains(key) {
            let message = format!(
                "foresail.yaml maps {key} for previews; add `reconcile: true` to that entry of `sources` to apply \
                 what it maps to, or `reconcile: false` to use the source as git defines it"
            );
            return Err(Diagnostic::error(Code::NotPermitted, message).into());
        }
        Ok(Some(mapping))
    }

    /// The files that `reference` leads to.
    pub(crate) fn files(&mut self, reference: Reference) -> Step<Source> {
        self.files_at(&source_key(reference)?, reference.node())
    }

    /// The files of the source `key`, which `written` stands for.
    pub(crate) fn files_at(&mut self, key: &ObjectKey, written: &Node) -> Step<Source> {
        self.files_of(key, written).map_err(|stop| stop.at(written))
    }

    /// The tags that the input provider `key` lists.
    pub(crate) fn tags(&self, key: &ObjectKey, url: &str, filter: TagFilter) -> Step<Source> {
        self.remote(key, Location::Tags { url: url.to_owned(), filter })
    }

    /// A chart of a HelmRepository, and where it is in the returned source.
    pub(crate) fn chart(&mut self, chart: flux::ChartSpec) -> Step<(Source, TreePath)> {
        let (mut source, path) = self.unverified_chart(chart)?;
        self.verify(&source_key(chart.source_ref())?, &mut source, chart.verify())?;
        Ok((source, path))
    }

    /// The source that a chart is built from. Flux checks no signature of such a chart.
    pub(crate) fn chart_files(&mut self, chart: flux::ChartSpec) -> Step<Source> {
        if let Some(verify) = chart.verify() {
            self.unverifiable(verify, "only a chart of an OCI registry has a signature")?;
        }
        self.files(chart.source_ref())
    }

    fn unverified_chart(&self, chart: flux::ChartSpec) -> Step<(Source, TreePath)> {
        let key = source_key(chart.source_ref())?;
        let reference = chart.source_ref().node();
        let name = chart.chart();
        let version = chart.version();
        let url = match self.mapping(&key).map_err(|stop| stop.at(reference))? {
            Some(SourceMapping::Folder(folder)) => {
                let archive = format!("{name}-{version}.tgz");
                let is_packaged = self.scope.repository.tree().kind(&folder.join(&archive)?)?.is_some();
                let source = Source::folder(key.to_string(), folder.clone());
                return Ok((source, TreePath::new(if is_packaged { &archive } else { name })?));
            }
            Some(SourceMapping::Mirror(url)) => url.as_str(),
            None => flux::Source(self.defined(&key).map_err(|stop| stop.at(reference))?).url().unwrap_or_default(),
        };
        let location = Location::Chart { url: url.to_owned(), name: name.to_owned(), version: version.to_owned() };
        let source = self.remote(&key, location).map_err(|stop| stop.at(reference))?;
        Ok((Source { name: format!("chart `{name}` of {key}"), ..source }, TreePath::root()))
    }

    /// The object behind `key`; if there is none, a skip, or on a real cluster a failure.
    pub(crate) fn defined(&self, key: &ObjectKey) -> Step<&'a Node> {
        self.scope.index.require(Need::Source, key)?.found().ok_or_else(|| self.undefined(key).into())
    }

    /// A git repository named by its address alone, as in Flux v1.
    pub(crate) fn git_address(&self, url: &str, branch: Option<&str>) -> Source {
        let name = "the chart's git repository".to_owned();
        if self.is_own_address(url) && branch.is_none_or(|branch| self.is_followed(branch)) {
            return Source::here(name);
        }
        let reference = branch.map_or(GitReference::Head, |name| GitReference::Any(name.to_owned()));
        let location = Location::Git { url: url.to_owned(), reference, recurse_submodules: false };
        Source::new(name, Place::Remote(Request { location, access: Access::default() }))
    }

    /// The credentials of the HelmRepository in `namespace` that has this address, as Flux finds a dependency's.
    pub(crate) fn access_for(&self, url: &str, namespace: &str) -> Access {
        let has_address = |object: &Node| {
            flux::Source(object).url().map(|own| own.trim_end_matches('/')) == Some(url.trim_end_matches('/'))
        };
        let mut repositories = self.scope.index.all(Kind::HelmRepository);
        let found = repositories.find(|(key, object)| key.id.namespace == namespace && has_address(object));
        found.map(|(_, object)| self.access(object)).unwrap_or_default()
    }

    fn files_of(&mut self, key: &ObjectKey, reference: &Node) -> Step<Source> {
        if self.chain.contains(key) {
            return Err(Diagnostic::error(Code::Cycle, format!("{key} includes itself")).into());
        }
        if self.chain.len() == MAX_DEPTH {
            let message = format!("at {key}, sources nest deeper than the limit of {MAX_DEPTH}");
            return Err(Diagnostic::error(Code::Limit, message).into());
        }
        self.chain.push(key.clone());
        let source = self.follow(key, reference);
        self.chain.pop();
        source
    }

    fn follow(&mut self, key: &ObjectKey, reference: &Node) -> Step<Source> {
        let scope = self.scope;
        let mapping = self.mapping(key)?;
        if key.kind == Kind::ExternalArtifact && mapping.is_none() {
            return match self.generated(key)? {
                Some(source) => Ok(source),
                None => self.defined(key).and(Err(unsupported(key).into())),
            };
        }
        let object = match mapping {
            None if key != scope.root_source => scope.index.require(Need::Source, key)?.found(),
            _ => scope.index.get(key),
        };
        let absent = Node::null();
        let spec = flux::Source(object.unwrap_or(&absent));
        let leaves_out = object.is_some() && key.kind == Kind::GitRepository && !spec.recurse_submodules();
        // A preview can't see a source that was made by hand. A real cluster has just been asked for it.
        let may_be_assumed = key.kind == Kind::GitRepository && !scope.environment.is_live();
        let here = |folder: TreePath| {
            // A source that is mapped further down may itself be a submodule here.
            let submodules = if leaves_out && folder.is_root() { Submodules::LeftOut } else { Submodules::Included };
            let branch = spec.branch().map(str::to_owned);
            Source::new(key.to_string(), Place::Here { folder, branch, submodules })
        };
        let mut source = match (mapping, object) {
            (Some(SourceMapping::Folder(folder)), _) => here(folder.clone()),
            (Some(SourceMapping::Mirror(url)), _) => self.elsewhere(key, spec, url)?,
            (None, None) if may_be_assumed || key == scope.root_source => {
                if reference.origin.is_some() {
                    let message = format!("{key} is defined nowhere in the tree, so it is taken to be this repository");
                    let remedy = format!("add `{}/{}: {{path: .}}` to `sources` in foresail.yaml", key.kind, key.id);
                    let meant = scope.index.nearest(key);
                    let hint = if meant.is_some() { remedy } else { format!("if that is right, {remedy}") };
                    let note = Diagnostic::warning(Code::SourceAssumed, message).at(reference);
                    self.notes.push(note.suggesting(meant).with_hint(hint));
                }
                here(TreePath::root())
            }
            (None, None) => return Err(self.undefined(key).into()),
            (None, Some(_)) if self.is_this_repository(key, spec) => here(TreePath::root()),
            (None, Some(_)) => self.elsewhere(key, spec, spec.url().unwrap_or_default())?,
        };
        self.verify(key, &mut source, spec.verify())?;
        source.ignore = spec.ignore().map(str::to_owned);
        source.sparse = spec.sparse_checkout().map(TreePath::new).collect::<Result<_, _>>()?;
        for include in spec.includes() {
            let from = TreePath::new(include.from_path())?;
            let to = TreePath::new(include.to_path())?;
            let included = self.files_of(&include.repository(), include.node())?;
            source.includes.push(Include { source: included, from, to });
        }
        Ok(source)
    }

    fn elsewhere(&self, key: &ObjectKey, spec: flux::Source, url: &str) -> Step<Source> {
        if spec.uses_token_service() && !self.scope.settings.sources.contains_key(key) {
            let skip =
                Diagnostic::warning(Code::SourceUnsupported, format!("{key} logs in by `sts`, which is not supported"));
            return Err(skip.with_hint("give it a `secretRef`, or map it with `sources` in foresail.yaml").into());
        }
        self.remote(key, spec.location(key.kind, url).ok_or_else(|| unsupported(key))?)
    }

    fn remote(&self, key: &ObjectKey, location: Location) -> Step<Source> {
        let object = self.scope.index.get(key);
        for secret in object.filter(|_| self.scope.environment.is_live()).into_iter().flat_map(credential_keys) {
            self.scope.index.require(Need::Source, &secret)?;
        }
        // A credential may come from elsewhere, but going round a proxy is no way to make up for its Secret.
        let proxy = object.and_then(|object| flux::Source(object).proxy_secret_ref());
        if let Some(proxy) =
            proxy.filter(|proxy| self.scope.environment.is_live() && self.scope.index.get(proxy).is_none())
        {
            return Err(self.scope.index.absent(&proxy).into());
        }
        let mut access = object.map(|object| self.access(object)).unwrap_or_default();
        if self.scope.settings.sources.contains_key(key) {
            // The source's credentials are for its own host, not for a mirror.
            access = Access { insecure: access.insecure, ..Access::default() };
        } else if let Some(object) = object {
            let source = flux::Source(object);
            let remedies = self.scope.placeholders.within([source.url_node(), source.ref_node()]).remedies();
            if !remedies.is_empty() {
                let failure = Diagnostic::error(Code::FetchFailed, format!("{key} can't be located"));
                return Err(unknown::downgrade_to_skip(failure, &remedies).into());
            }
        }
        access.ignores_index_digests = self.scope.settings.unchecked_indexes.contains(key);
        let source = Source::new(key.to_string(), Place::Remote(Request { location, access }));
        Ok(Source { sensitive: object.is_some_and(Node::has_secrets), ..source })
    }

    fn is_this_repository(&self, key: &ObjectKey, spec: flux::Source) -> bool {
        let pin = spec.ref_node();
        let follows_the_cluster = || match (key.kind, spec.git_reference()) {
            (Kind::GitRepository, _) if pin.entries().next().is_none() => true,
            (Kind::GitRepository, GitReference::Branch(_) | GitReference::Name(_)) => {
                spec.branch().is_some_and(|branch| self.is_followed(branch))
            }
            _ => self.root_source().is_some_and(|root| root.ref_node() == pin),
        };
        key == self.scope.root_source
            || (spec.url().is_some_and(|url| self.is_own_address(url)) && follows_the_cluster())
    }

    fn root_source(&self) -> Option<flux::Source<'a>> {
        self.scope.index.get(self.scope.root_source).map(flux::Source)
    }

    fn is_own_address(&self, url: &str) -> bool {
        let own = [self.scope.repository.origin_url(), self.root_source().and_then(flux::Source::url)];
        own.into_iter().flatten().any(|own| same_repository(own, url))
    }

    fn is_followed(&self, branch: &str) -> bool {
        match self.root_source().and_then(flux::Source::branch).or(self.scope.repository.default_branch()) {
            Some(followed) => branch == followed,
            None => matches!(branch, "main" | "master"),
        }
    }

    fn undefined(&self, key: &ObjectKey) -> Diagnostic {
        if self.scope.environment.is_live() {
            let remedy = "define it, or say where it is with `sources` and `reconcile: true` in foresail.yaml";
            return self.scope.index.absent(key).suggesting(self.scope.index.nearest(key)).with_hint(remedy);
        }
        Diagnostic::warning(Code::SourceUndefined, format!("{key} is defined nowhere in the tree"))
            .suggesting(self.scope.index.nearest(key))
            .with_hint("define it, or say where it is with `sources` in foresail.yaml")
    }

    /// Credentials are used where they are known. Those that are not may still come from the environment.
    fn access(&self, source: &Node) -> Access {
        let source = flux::Source(source);
        let secret = |key: Option<ObjectKey>| credentials(self.scope.index.get(&key?)?);
        Access {
            secret: secret(source.secret_ref()),
            cert_secret: secret(source.cert_secret_ref()),
            insecure: source.insecure(),
            pass_credentials: source.pass_credentials(),
            // A cluster's proxy is seldom within a preview's reach.
            proxy_secret: secret(source.proxy_secret_ref()).filter(|_| self.scope.environment.is_live()),
            provider: source.provider(),
            ..Access::default()
        }
    }
}

fn unsupported(key: &ObjectKey) -> Diagnostic {
    Diagnostic::warning(Code::SourceUnsupported, format!("{key} is made by a controller that foresail doesn't know"))
        .with_hint("map it to a folder with `sources` in foresail.yaml")
}

fn source_key(reference: Reference) -> Step<ObjectKey> {
    let missing =
        || Diagnostic::error(Code::InvalidObject, "the reference names no kind of source").at(reference.node());
    Ok(reference.key().ok_or_else(missing)?)
}

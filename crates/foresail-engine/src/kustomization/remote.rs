//! kustomize's remote resources, through the engine's downloads.

use std::sync::{Arc, Mutex};

use foresail_flux::fetch::{Access, Location, Request};
use foresail_flux::{GitReference, Kind};
use foresail_kustomize::{Remote, RemoteRef};
use foresail_runtime::lock;
use foresail_tree::{Tree, TreePath};

use crate::scope::Scope;
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic};

/// Fails the build at the first resource that has not arrived, and keeps the reason.
pub(super) struct RemoteResources<'a> {
    scope: Scope<'a>,
    stop: Mutex<Option<Stop>>,
}

impl<'a> RemoteResources<'a> {
    pub(super) fn new(scope: Scope<'a>) -> Self {
        Self { scope, stop: Mutex::default() }
    }

    pub(super) fn stop(&self) -> Option<Stop> {
        lock(&self.stop).take()
    }

    fn open(&self, remote: &RemoteRef) -> Step<(Arc<dyn Tree>, TreePath)> {
        if self.scope.controllers.of(Kind::Kustomization).no_remote_bases {
            let message = "a kustomization has a remote resource, and the repository gives Flux `--no-remote-bases`";
            let refusal = Diagnostic::error(Code::NotPermitted, message);
            return Err(refusal.with_hint("commit its files, or give them a source of their own").into());
        }
        let download = |url: &str, location| {
            let request = Request { location, access: Access::default() };
            self.scope
                .engine
                .downloads
                .get(&request, &format!("the remote resource `{}`", foresail_compat::without_credentials(url)))
        };
        match remote {
            RemoteRef::File { url } => {
                let tree = download(url, Location::File { url: url.clone() })?.tree;
                let file = tree.files(&TreePath::root())?.pop().unwrap_or_default();
                Ok((tree, file))
            }
            RemoteRef::Git { url, reference, path, submodules } => {
                let reference = reference.clone().map_or(GitReference::Head, GitReference::Any);
                let location = Location::Git { url: url.clone(), reference, recurse_submodules: *submodules };
                Ok((download(url, location)?.tree, TreePath::new(path.as_str())?))
            }
        }
    }
}

impl Remote for RemoteResources<'_> {
    fn get(&self, remote: &RemoteRef) -> Result<(Arc<dyn Tree>, TreePath), String> {
        self.open(remote).map_err(|stop| {
            *lock(&self.stop) = Some(stop.clone());
            stop.into_diagnostic().message
        })
    }
}

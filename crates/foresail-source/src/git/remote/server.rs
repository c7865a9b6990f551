//! Talking to a git server: gix speaks the protocol, over connections of our own.

use std::sync::atomic::AtomicBool;

use foresail_flux::fetch::{Access, FetchError};
use gix::progress::Discard;
use gix::remote::fetch::{Shallow, Tags};
use gix::remote::{Connection, Direction};
use gix_transport::client::blocking_io::Transport;

use super::address::{Address, Place};
use super::failure_slot::FailureSlot;
use super::refs::Refs;
use super::{http, ssh};
use crate::context::Context;
use crate::credentials::Credential;
use crate::git::error::explain;
use crate::{Result, failed};

pub(super) struct Server<'a> {
    pub(super) context: &'a Context,
    pub(super) address: &'a Address,
    pub(super) access: &'a Access,
    /// Used before any other credential, over HTTP.
    pub(super) token: Option<&'a str>,
}

pub(super) enum Fault {
    /// The server can't be reached, or won't let us in.
    Connection(FetchError),
    /// It won't give what was asked for.
    Protocol(FetchError),
}

impl From<FetchError> for Fault {
    fn from(error: FetchError) -> Self {
        Self::Connection(error)
    }
}

impl From<Fault> for FetchError {
    fn from((Fault::Connection(error) | Fault::Protocol(error)): Fault) -> Self {
        error
    }
}

type Link = Box<dyn Transport + Send>;

impl Server<'_> {
    pub(super) fn list(&self, repository: &gix::Repository, patterns: &[&str]) -> Result<Refs> {
        let refspecs: Vec<_> = patterns.iter().map(|name| format!("{name}:refs/listed/{name}")).collect();
        let (map, _) =
            self.talk(repository, &refspecs, |connection| connection.ref_map(Discard, Default::default()))?;
        let refs = map.remote_refs.iter().filter_map(|listed| {
            let (name, target, peeled) = listed.unpack();
            Some((name.to_string(), peeled.or(target)?.to_owned()))
        });
        Ok(Refs(refs.collect()))
    }

    pub(super) fn fetch(
        &self,
        repository: &gix::Repository,
        refspecs: &[String],
        depth: Shallow,
    ) -> std::result::Result<(), Fault> {
        self.talk(repository, refspecs, |connection| {
            let prepared = connection.prepare_fetch(Discard, Default::default())?;
            prepared.with_shallow(depth).receive(Discard, &AtomicBool::new(false)).map(drop)
        })
    }

    fn talk<T>(
        &self,
        repository: &gix::Repository,
        refspecs: &[String],
        action: impl FnOnce(Connection<'_, '_, '_, Link>) -> gix::Result<T>,
    ) -> std::result::Result<T, Fault> {
        let failure = FailureSlot::default();
        let link = self.connect(failure.clone())?;
        let run = || {
            // The address is only for gix's messages, so it must not be the one with a credential.
            let remote = repository.remote_at_without_url_rewrite("https://remote.invalid/")?;
            let remote = remote
                .with_fetch_tags(Tags::None)
                .with_refspecs(refspecs.iter().map(String::as_str), Direction::Fetch)?;
            // Without this, gix would start the user's credential helpers.
            action(remote.to_connection_with_transport(link).with_credentials(|_| Ok(None)))
        };
        run().map_err(|error| match failure.get() {
            Some(own) => Fault::Connection(own.clone()),
            None => Fault::Protocol(failed(format!("{}: {}", self.address.label, explain(&error)))),
        })
    }

    fn connect(&self, failure: FailureSlot) -> Result<Link> {
        match &self.address.place {
            Place::Http(url) => {
                let mut login = self.context.keychain.for_git(url, self.access)?;
                if let Some(token) = self.token {
                    login.credential = Some(Credential::Token(token.to_owned()).token_as_password());
                } else if let Some(granted) =
                    self.context.identities.for_git(&self.context.network, &login, self.access)?
                {
                    login.credential = Some(granted);
                }
                Ok(Box::new(http::connect(self.context.network.clone(), login, failure)?))
            }
            Place::Ssh(_) if self.access.proxy_secret.is_some() => {
                Err(failed("SSH can't go through the proxy of `proxySecretRef`"))
            }
            Place::Ssh(address) => Ok(Box::new(ssh::connect(self.context, address, self.access, failure)?)),
            Place::Local(_) => Err(failed(format!("{} has no server", self.address.label))),
        }
    }
}

//! Getting in: a registry says how in its first 401.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use foresail_flux::fetch::Access;
use foresail_runtime::lock;
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::{Method, StatusCode};
use url::Url;

use super::manifest::ACCEPT;
use crate::context::Context;
use crate::credentials::{Credential, Login};
use crate::net::{self, Call, MAX_TOKEN_REPLY, Reply};
use crate::{Result, failed};

/// The right to pull from one repository.
pub(super) struct Session {
    login: Login,
    access: Access,
    scope: String,
    /// Whether the last challenge was met with a credential, and not as anyone.
    is_known: AtomicBool,
    /// What requests carry since the last challenge.
    granted: Mutex<Option<Credential>>,
}

impl Session {
    pub(super) fn open(context: &Context, server: &Url, name: &str, access: &Access) -> Result<Self> {
        let mut login = context.keychain.for_registry(server, name, access)?;
        // As for Docker, a registry on this machine may speak plain HTTP without saying so.
        let mut plain = server.clone();
        if net::is_loopback(server) && server.scheme() == "https" && plain.set_scheme("http").is_ok() {
            let probe = plain.join("v2/").map_err(failed)?;
            let reply = context.network.send_once(&Call::get(probe, &login, MAX_TOKEN_REPLY));
            if reply.is_ok_and(|reply| reply.url.scheme() == "http" && reply.status != StatusCode::BAD_REQUEST) {
                login = login.extended_to(&plain);
            }
        }
        Ok(Self {
            login,
            access: access.clone(),
            is_known: AtomicBool::new(false),
            scope: format!("repository:{name}:pull"),
            granted: Mutex::default(),
        })
    }

    pub(super) fn url(&self, path: &str) -> Result<Url> {
        self.login.server.join(path).map_err(failed)
    }

    pub(super) fn send(&self, context: &Context, method: Method, url: Url, limit: u64) -> Result<Reply> {
        let send = |credential| {
            let login = Login { credential, ..self.login.clone() };
            let call = Call { method: method.clone(), ..Call::get(url.clone(), &login, limit) };
            let call = if url.path().contains("/manifests/") { call.header("accept", ACCEPT) } else { call };
            context.network.send(&call)
        };
        let used = lock(&self.granted).clone();
        let reply = send(used.clone())?;
        // Only the registry itself may say where its credential goes: not a store that it redirects to.
        if reply.status != StatusCode::UNAUTHORIZED || !self.login.is_for(&reply.url) {
            return Ok(reply);
        }
        let mut granted = lock(&self.granted);
        if *granted == used {
            *granted = self.answer(context, &reply)?;
        }
        let fresh = granted.clone();
        drop(granted);
        let reply = if fresh == used { reply } else { send(fresh)? };
        Ok(Reply { logged_in: reply.logged_in && self.is_known.load(Ordering::Relaxed), ..reply })
    }

    fn answer(&self, context: &Context, refusal: &Reply) -> Result<Option<Credential>> {
        let headers = refusal.headers.get_all("www-authenticate").iter().filter_map(|value| value.to_str().ok());
        let mut challenges = headers.flat_map(ChallengeParser::new).flatten();
        let own = self.credential(context)?;
        self.is_known.store(own.is_some(), Ordering::Relaxed);
        match (challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")), own) {
            (None, own) | (_, own @ Some(Credential::Bearer(_))) => Ok(own),
            (Some(challenge), own) => self.token(context, &challenge, own).map(|token| Some(Credential::Bearer(token))),
        }
    }

    /// A helper's or a cloud's runs out, so those are asked at each challenge.
    fn credential(&self, context: &Context) -> Result<Option<Credential>> {
        let Login { server, credential, .. } = &self.login;
        match credential.clone().or_else(|| context.keychain.ask_helper(server, &self.access, context.options.timeout))
        {
            None => context.identities.for_registry(&context.network, &self.login, &self.access),
            found => Ok(found),
        }
    }

    fn token(&self, context: &Context, challenge: &ChallengeRef, credential: Option<Credential>) -> Result<String> {
        let mut realm = net::parse_url(&parameter(challenge, "realm").unwrap_or_default())?;
        if realm.scheme() == "http" && self.login.server.scheme() == "https" {
            return Err(failed(format!("the registry's token service, {}, is not on HTTPS", net::show(&realm))));
        }
        let service = parameter(challenge, "service");
        // A registry that stands in front of another may know the repository by another name.
        let asked = parameter(challenge, "scope").unwrap_or_default();
        let scopes = asked.split_whitespace().filter(|scope| *scope != self.scope).chain([self.scope.as_str()]);
        let mut fields = Vec::from_iter(service.as_deref().map(|service| ("service", service)));
        let login = Login { credential, ..self.login.extended_to(&realm) };
        let call = if let Some(Credential::Refresh(token)) = &login.credential {
            let scope = scopes.collect::<Vec<_>>().join(" ");
            let grant = [
                ("scope", &*scope),
                ("grant_type", "refresh_token"),
                ("client_id", "foresail"),
                ("refresh_token", token),
            ];
            Call::form(realm, &login, &[&fields[..], &grant].concat())
        } else {
            fields.extend(scopes.map(|scope| ("scope", scope)));
            realm.query_pairs_mut().extend_pairs(fields);
            Call::get(realm, &login, MAX_TOKEN_REPLY)
        };
        let reply = context.network.send(&call)?.success()?;
        let json: serde_json::Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let token = ["token", "access_token"].iter().find_map(|key| json[key].as_str().filter(|text| !text.is_empty()));
        token.map(str::to_owned).ok_or_else(|| failed(format!("{} gave no token", net::show(&reply.url))))
    }
}

fn parameter(challenge: &ChallengeRef, name: &str) -> Option<String> {
    challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
}

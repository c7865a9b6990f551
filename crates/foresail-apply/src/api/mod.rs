//! The Kubernetes API as blocking calls on JSON.

mod discovery;
mod reference;
mod secret_names;
mod signals;
mod transport;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use discovery::Discovery;
use discovery::Served;
use foresail_runtime::lock;
use kube::core::Request;
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use kube::core::params::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions, PropagationPolicy,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub(crate) use reference::{Identity, Reference};
use secret_names::SecretNames;
use serde_json::{Value, json};
use transport::{Call, Effect, Transport};

use crate::error::{Error, Result, RunError, optional};
use crate::guard::Guard;
use crate::json::text;
use crate::refusal::Cause;

const JSON: &str = "application/json";
const PAGE_SIZE: u32 = 1000;
/// How often a list starts over because the server has forgotten where it was.
const LIST_RESTARTS: u32 = 3;

type Built = std::result::Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// A connection to a cluster. Its calls block, and must not be made from async code.
#[derive(Clone)]
pub struct Api {
    shared: Arc<Shared>,
    /// The user that it impersonates.
    user: Option<String>,
}

struct Shared {
    transport: Transport,
    discovery: Mutex<Option<Arc<Discovery>>>,
    /// By API version.
    schemas: Mutex<HashMap<String, Arc<Value>>>,
    secret_names: SecretNames,
}

impl Api {
    /// Connects by `KUBECONFIG`, else `~/.kube/config`, else the pod's account.
    pub fn connect() -> std::result::Result<Self, RunError> {
        Transport::connect().map(Self::new).map_err(RunError)
    }

    /// Uses a client of the caller's own, which may be made from any tower service. The runtime in which that was made
    /// must keep running. The client should not retry by itself, since each try of a write must hold the Lease.
    pub fn from_client(client: kube::Client) -> std::result::Result<Self, RunError> {
        Transport::of_client(client).map(Self::new).map_err(RunError)
    }

    fn new(transport: Transport) -> Self {
        let shared = Shared {
            transport,
            discovery: Mutex::default(),
            schemas: Mutex::default(),
            secret_names: SecretNames::default(),
        };
        Self { shared: Arc::new(shared), user: None }
    }

    /// From now on, SIGTERM and SIGINT end a run cleanly instead of ending the process. `give_up` is called at a
    /// second signal, or if the run is slow to end. It should end the process, which is as safe as a crash.
    pub fn halt_on_signals(&self, give_up: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        self.shared.transport.halt_on_signals(give_up)
    }

    /// The namespace of the kubeconfig's context, or of the pod.
    pub(crate) fn namespace(&self) -> &str {
        self.shared.transport.namespace()
    }

    /// How many requests have been sent.
    pub fn requests(&self) -> u64 {
        self.shared.transport.requests()
    }

    pub(crate) fn guard(&self) -> &Guard {
        &self.shared.transport.guard
    }

    pub(crate) fn secret_names(&self) -> &SecretNames {
        &self.shared.secret_names
    }

    pub(crate) fn as_service_account(&self, namespace: &str, name: &str) -> Self {
        Self { shared: self.shared.clone(), user: Some(format!("system:serviceaccount:{namespace}:{name}")) }
    }

    pub(crate) fn version(&self) -> Result<String> {
        Ok(text(&self.get_path("/version", JSON)?["gitVersion"]).to_owned())
    }

    pub(crate) fn discovery(&self) -> Result<Arc<Discovery>> {
        let mut known = lock(&self.shared.discovery);
        if let Some(discovery) = &*known {
            return Ok(discovery.clone());
        }
        Ok(known.insert(Arc::new(Discovery::read(|path| self.get_path(path, ACCEPT_AGGREGATED_DISCOVERY_V2))?)).clone())
    }

    /// The OpenAPI schemas of an API version, by their names.
    pub(crate) fn schemas(&self, api_version: &str) -> Result<Arc<Value>> {
        let mut known = lock(&self.shared.schemas);
        if let Some(schemas) = known.get(api_version) {
            return Ok(schemas.clone());
        }
        let document = self.get_path(&format!("/openapi/v3{}", root_path(api_version)), JSON)?;
        let schemas = Arc::new(document["components"]["schemas"].clone());
        known.insert(api_version.to_owned(), schemas.clone());
        Ok(schemas)
    }

    /// Has the kinds read again when they are next needed.
    pub(crate) fn forget_discovery(&self) {
        *lock(&self.shared.discovery) = None;
    }

    /// Where a kind is served. One that isn't known may be new, so the server is asked again.
    pub(crate) fn served(&self, api_version: &str, kind: &str) -> Result<Served> {
        if let Some(served) = self.discovery()?.exactly(api_version, kind) {
            return Ok(served.clone());
        }
        self.forget_discovery();
        let unknown = || Error::UnknownKind { api_version: api_version.into(), kind: kind.into() };
        self.discovery()?.exactly(api_version, kind).cloned().ok_or_else(unknown)
    }

    /// The object in a version that is still served. If its kind is gone, so is the object.
    pub(crate) fn get_in_any_version(&self, reference: &Reference) -> Result<Option<Value>> {
        let discovery = self.discovery()?;
        let served = discovery.exactly(&reference.api_version, &reference.kind);
        match served.or_else(|| discovery.in_any_version(reference.group(), &reference.kind)) {
            Some(served) => self.get(&Reference { api_version: served.api_version.clone(), ..reference.clone() }),
            None if discovery.unavailable.contains(reference.group()) => {
                Err(Error::Unreachable(format!("the server of `{}` doesn't answer", reference.group())))
            }
            None => Ok(None),
        }
    }

    pub(crate) fn get(&self, object: &Reference) -> Result<Option<Value>> {
        let request = self.collection(object)?.get(self.name(object)?, &GetParams::default());
        optional(self.send(Effect::None, "read", object, request))
    }

    /// The objects of a kind, in a namespace or with none everywhere, that have these labels.
    pub(crate) fn list(&self, kind: &Reference, selector: &str) -> Result<Vec<Value>> {
        self.list_with(Request::list, kind, selector)
    }

    /// As [`Self::list`], but only the objects' `metadata` is sent.
    pub(crate) fn list_metadata(&self, kind: &Reference, selector: &str) -> Result<Vec<Value>> {
        self.list_with(Request::list_metadata, kind, selector)
    }

    pub(crate) fn create(&self, body: &Value, manager: &str) -> Result<Value> {
        let object = Reference::of(body);
        let request = self.collection(&object)?.create(&written_by(manager), bytes(body));
        self.send(Effect::Write, "create", &object, request)
    }

    /// Fails as [`Self::create`] would.
    pub(crate) fn try_create(&self, body: &Value) -> Result<Value> {
        let object = Reference::of(body);
        let request = self.collection(&object)?.create(&dry_run(), bytes(body));
        self.send(Effect::None, "create", &object, request)
    }

    /// Replaces an object, if it still has the `resourceVersion` that `body` may name.
    pub(crate) fn replace(&self, body: &Value, manager: &str) -> Result<Value> {
        let object = Reference::of(body);
        let request = self.collection(&object)?.replace(self.name(&object)?, &written_by(manager), bytes(body));
        self.send(Effect::Write, "update", &object, request)
    }

    /// What [`Self::replace`] would make of the object.
    pub(crate) fn try_replace(&self, body: &Value) -> Result<Value> {
        let object = Reference::of(body);
        let request = self.collection(&object)?.replace(self.name(&object)?, &dry_run(), bytes(body));
        self.send(Effect::None, "update", &object, request)
    }

    /// Applies server-side, and takes over the fields that others have set differently.
    pub(crate) fn apply(&self, body: &Value, manager: &str) -> Result<Value> {
        self.apply_with(Effect::Write, body, &PatchParams::apply(manager).force())
    }

    /// What [`Self::apply`] would make of the object.
    pub(crate) fn try_apply(&self, body: &Value, manager: &str) -> Result<Value> {
        self.apply_with(Effect::None, body, &PatchParams::apply(manager).force().dry_run())
    }

    pub(crate) fn merge(&self, object: &Reference, patch: &Value, manager: &str) -> Result<Value> {
        let params = PatchParams { field_manager: Some(manager.to_owned()), ..PatchParams::default() };
        let request = self.collection(object)?.patch(self.name(object)?, &params, &Patch::Merge(patch));
        self.send(Effect::Write, "update", object, request)
    }

    /// Deletes an object, with `uid` only if it is still that one. One that is gone is no error.
    pub(crate) fn delete(&self, object: &Reference, uid: Option<&str>, propagation: &str) -> Result<()> {
        let policy = match propagation {
            "Foreground" => PropagationPolicy::Foreground,
            "Orphan" => PropagationPolicy::Orphan,
            _ => PropagationPolicy::Background,
        };
        let params = DeleteParams {
            propagation_policy: Some(policy),
            preconditions: Some(Preconditions { uid: uid.map(str::to_owned), resource_version: None }),
            ..DeleteParams::default()
        };
        let request = self.collection(object)?.delete(self.name(object)?, &params);
        optional(self.send(Effect::Write, "delete", object, request)).map(drop)
    }

    /// Whether the user may `verb` `plural` of `group` in `namespace`, be that kind served or not.
    pub(crate) fn may(&self, verb: &str, group: &str, plural: &str, namespace: &str) -> Result<bool> {
        let review = Reference::new("authorization.k8s.io/v1", "SelfSubjectAccessReview", "", "");
        let attributes = json!({"verb": verb, "group": group, "resource": plural, "namespace": namespace});
        let body = json!({"spec": {"resourceAttributes": attributes}});
        let request = self.collection(&review)?.create(&PostParams::default(), bytes(&body));
        Ok(self.send(Effect::None, "create", &review, request)?["status"]["allowed"] == true)
    }

    /// Creates a Lease, or replaces the one whose `resourceVersion` it names. It is tried once.
    pub(crate) fn write_lease(&self, body: &Value, timeout: Duration) -> Result<Value> {
        let lease = Reference::of(body);
        // The path is spelled out so that a renewal never waits for discovery.
        let namespace = escape(self.segment(&lease.namespace)?);
        let leases = Request::new(format!("{}/namespaces/{namespace}/leases", root_path(&lease.api_version)));
        let params = PostParams::default();
        if body["metadata"]["resourceVersion"].is_null() {
            self.send(Effect::Lease(timeout), "create", &lease, leases.create(&params, bytes(body)))
        } else {
            let request = leases.replace(self.name(&lease)?, &params, bytes(body));
            self.send(Effect::Lease(timeout), "update", &lease, request)
        }
    }

    fn apply_with(&self, effect: Effect, body: &Value, params: &PatchParams) -> Result<Value> {
        let object = Reference::of(body);
        let request = self.collection(&object)?.patch(self.name(&object)?, params, &Patch::Apply(body));
        self.send(effect, "apply", &object, request)
    }

    fn list_with(
        &self,
        build: fn(&Request, &ListParams) -> Built,
        kind: &Reference,
        selector: &str,
    ) -> Result<Vec<Value>> {
        let collection = self.collection(kind)?;
        let mut params = ListParams::default().limit(PAGE_SIZE).labels(selector);
        let mut all = Vec::new();
        let mut restarts = 0;
        loop {
            let mut page = match self.send(Effect::None, "list", kind, build(&collection, &params)) {
                Err(Error::Refused { cause: Cause::Expired, .. }) if restarts < LIST_RESTARTS => {
                    restarts += 1;
                    params.continue_token = None;
                    all.clear();
                    continue;
                }
                page => page?,
            };
            let listed = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            for mut item in listed.into_iter().filter(Value::is_object) {
                item["apiVersion"] = json!(kind.api_version);
                item["kind"] = json!(kind.kind);
                all.push(item);
            }
            match text(&page["metadata"]["continue"]) {
                "" => return Ok(all),
                token => params.continue_token = Some(token.to_owned()),
            }
        }
    }

    /// What is the same for everyone is read with the run's own account.
    fn get_path(&self, path: &str, accept: &str) -> Result<Value> {
        let request = http::Request::get(path).header(http::header::ACCEPT, accept).body(Vec::new());
        let request = request.map_err(|error| Error::Invalid(format!("can't read {path}: {error}")))?;
        self.shared.transport.send(&Call { request, effect: Effect::None, user: None, attempt: format!("read {path}") })
    }

    fn send(&self, effect: Effect, verb: &str, object: &Reference, request: Built) -> Result<Value> {
        let attempt = format!("{verb} {}", self.secret_names().describe(object));
        let request = request.map_err(|error| Error::Invalid(format!("can't {attempt}: {error}")))?;
        let call = Call { request, effect, user: self.user.as_deref(), attempt };
        self.shared.transport.send(&call).map_err(|error| self.secret_names().scrub(error))
    }

    fn collection(&self, object: &Reference) -> Result<Request> {
        let Served { api_version, plural, is_namespaced, .. } = self.served(&object.api_version, &object.kind)?;
        let root = root_path(&api_version);
        Ok(Request::new(if is_namespaced && !object.namespace.is_empty() {
            format!("{root}/namespaces/{}/{plural}", escape(self.segment(&object.namespace)?))
        } else {
            format!("{root}/{plural}")
        }))
    }

    fn name<'o>(&self, object: &'o Reference) -> Result<&'o str> {
        self.segment(&object.name)
    }

    /// A name must not lead to another path: an empty one would address the whole collection.
    fn segment<'n>(&self, name: &'n str) -> Result<&'n str> {
        if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
            let shown = self.secret_names().shown(name);
            return Err(Error::Invalid(format!("`{shown}` can't be the name of an object or a namespace")));
        }
        Ok(name)
    }
}

fn root_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

fn written_by(manager: &str) -> PostParams {
    PostParams { dry_run: false, field_manager: Some(manager.to_owned()) }
}

fn dry_run() -> PostParams {
    PostParams { dry_run: true, field_manager: None }
}

fn bytes(body: &Value) -> Vec<u8> {
    body.to_string().into_bytes()
}

/// kube escapes an object's name, and leaves its namespace to the caller.
fn escape(text: &str) -> impl std::fmt::Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ESCAPED)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An `Api` whose server knows ConfigMaps, and answers any other request with its path.
    fn echo() -> Api {
        let service = tower::service_fn(|request: http::Request<kube::client::Body>| async move {
            let answer = match request.uri().path() {
                "/api" => json!({"versions": ["v1"]}),
                "/api/v1" => json!({"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}),
                path => json!({"path": path}),
            };
            Ok::<_, std::convert::Infallible>(http::Response::new(kube::client::Body::from(bytes(&answer))))
        });
        let _entered = foresail_runtime::runtime().unwrap().enter();
        Api::from_client(kube::Client::new(service, "default")).unwrap()
    }

    #[test]
    fn a_name_stays_one_segment() {
        let api = echo();
        let get = |namespace, name| api.get(&Reference::new("v1", "ConfigMap", namespace, name));
        assert_eq!(get("a?b", "c d?#").unwrap().unwrap()["path"], "/api/v1/namespaces/a%3Fb/configmaps/c%20d%3F%23");
        for name in ["", ".", "..", "../secrets", "a%2Fb"] {
            assert!(get("a", name).is_err(), "{name}");
        }
        assert!(get("..", "a").is_err());
    }
}

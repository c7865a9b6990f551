//! The Kubernetes API as blocking calls on JSON.

mod discovery;
mod reference;
mod secret_names;
mod signals;
mod transport;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use discovery::Discovery;
use discovery::{AGGREGATED, Served};
use http::Method;
pub(crate) use reference::{Identity, Reference};
use secret_names::SecretNames;
use serde_json::{Value, json};
use transport::{Call, Effect, JSON, Transport};

use crate::error::{Error, Result, RunError, optional};
use crate::guard::{Guard, lock};
use crate::json::text;

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE_SIZE: usize = 1000;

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
    secret_names: SecretNames,
}

impl Api {
    /// Connects by `KUBECONFIG`, else `~/.kube/config`, else the pod's account.
    pub fn connect() -> std::result::Result<Self, RunError> {
        let transport = Transport::connect().map_err(RunError)?;
        let shared = Shared { transport, discovery: Mutex::default(), secret_names: SecretNames::default() };
        Ok(Self { shared: Arc::new(shared), user: None })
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
        Ok(known.insert(Arc::new(Discovery::read(|path| self.get_path(path, AGGREGATED))?)).clone())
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
        optional(self.send(self.call(Method::GET, "read", object, self.object_path(object)?)))
    }

    /// The objects of a kind, in a namespace or with none everywhere, that have these labels.
    pub(crate) fn list(&self, kind: &Reference, selector: &str) -> Result<Vec<Value>> {
        self.list_as(JSON, kind, selector)
    }

    /// As [`Self::list`], but only the objects' `metadata` is sent.
    pub(crate) fn list_metadata(&self, kind: &Reference, selector: &str) -> Result<Vec<Value>> {
        self.list_as(METADATA_ONLY, kind, selector)
    }

    pub(crate) fn create(&self, body: &Value, manager: &str) -> Result<Value> {
        let object = Reference::of(body);
        let path = format!("{}?fieldManager={manager}", self.collection_path(&object)?);
        self.write(self.call(Method::POST, "create", &object, path), JSON, body)
    }

    /// Fails as [`Self::create`] would.
    pub(crate) fn try_create(&self, body: &Value) -> Result<Value> {
        let object = Reference::of(body);
        let path = format!("{}?dryRun=All", self.collection_path(&object)?);
        self.send(Call { body: Some((JSON, body)), ..self.call(Method::POST, "create", &object, path) })
    }

    /// What [`Self::replace`] would make of the object.
    pub(crate) fn try_replace(&self, body: &Value) -> Result<Value> {
        let object = Reference::of(body);
        let path = format!("{}?dryRun=All", self.object_path(&object)?);
        self.send(Call { body: Some((JSON, body)), ..self.call(Method::PUT, "update", &object, path) })
    }

    /// Replaces an object, if it still has the `resourceVersion` that `body` may name.
    pub(crate) fn replace(&self, body: &Value, manager: &str) -> Result<Value> {
        let object = Reference::of(body);
        let path = format!("{}?fieldManager={manager}", self.object_path(&object)?);
        self.write(self.call(Method::PUT, "update", &object, path), JSON, body)
    }

    /// Applies server-side, and takes over the fields that others have set differently.
    pub(crate) fn apply(&self, body: &Value, manager: &str) -> Result<Value> {
        self.apply_with(Effect::Write, "", body, manager)
    }

    /// What [`Self::apply`] would make of the object.
    pub(crate) fn try_apply(&self, body: &Value, manager: &str) -> Result<Value> {
        self.apply_with(Effect::None, "&dryRun=All", body, manager)
    }

    pub(crate) fn merge(&self, object: &Reference, patch: &Value, manager: &str) -> Result<Value> {
        let path = format!("{}?fieldManager={manager}", self.object_path(object)?);
        self.write(self.call(Method::PATCH, "update", object, path), "application/merge-patch+json", patch)
    }

    /// Deletes an object, with `uid` only if it is still that one. One that is gone is no error.
    pub(crate) fn delete(&self, object: &Reference, uid: Option<&str>, propagation: &str) -> Result<()> {
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": uid}});
        let call = self.call(Method::DELETE, "delete", object, self.object_path(object)?);
        optional(self.write(call, JSON, &options)).map(drop)
    }

    /// Whether the user may `verb` `plural` of `group` in `namespace`, be that kind served or not.
    pub(crate) fn may(&self, verb: &str, group: &str, plural: &str, namespace: &str) -> Result<bool> {
        let review = Reference::new("authorization.k8s.io/v1", "SelfSubjectAccessReview", "", "");
        let attributes = json!({"verb": verb, "group": group, "resource": plural, "namespace": namespace});
        let body = json!({"spec": {"resourceAttributes": attributes}});
        let call = self.call(Method::POST, "create", &review, self.collection_path(&review)?);
        Ok(self.send(Call { body: Some((JSON, &body)), ..call })?["status"]["allowed"] == true)
    }

    /// Creates a Lease, or replaces the one whose `resourceVersion` it names. It is tried once.
    pub(crate) fn write_lease(&self, body: &Value, timeout: Duration) -> Result<Value> {
        let lease = Reference::of(body);
        // The path is spelled out so that a renewal never waits for discovery.
        let leases = format!("/apis/{}/namespaces/{}/leases", lease.api_version, self.segment(&lease.namespace)?);
        let call = match body["metadata"]["resourceVersion"].is_null() {
            true => self.call(Method::POST, "create", &lease, leases),
            false => self.call(Method::PUT, "update", &lease, format!("{leases}/{}", self.segment(&lease.name)?)),
        };
        self.send(Call { body: Some((JSON, body)), effect: Effect::Lease(timeout), ..call })
    }

    fn apply_with(&self, effect: Effect, query: &str, body: &Value, manager: &str) -> Result<Value> {
        let object = Reference::of(body);
        let path = format!("{}?fieldManager={manager}&force=true{query}", self.object_path(&object)?);
        let call = self.call(Method::PATCH, "apply", &object, path);
        self.send(Call { body: Some(("application/apply-patch+yaml", body)), effect, ..call })
    }

    fn list_as(&self, accept: &str, kind: &Reference, selector: &str) -> Result<Vec<Value>> {
        let first = format!("{}?limit={PAGE_SIZE}&labelSelector={}", self.collection_path(kind)?, escape(selector));
        let (mut all, mut path) = (Vec::new(), first.clone());
        loop {
            let mut page = self.send(Call { accept, ..self.call(Method::GET, "list", kind, path) })?;
            let listed = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            all.extend(listed.into_iter().filter(Value::is_object).map(|mut item| {
                (item["apiVersion"], item["kind"]) = (json!(kind.api_version), json!(kind.kind));
                item
            }));
            match text(&page["metadata"]["continue"]) {
                "" => return Ok(all),
                token => path = format!("{first}&continue={}", escape(token)),
            }
        }
    }

    fn get_path(&self, path: &str, accept: &str) -> Result<Value> {
        let attempt = format!("read {path}");
        let (method, path, effect) = (Method::GET, path.to_owned(), Effect::None);
        self.send(Call { method, path, accept, body: None, effect, user: None, attempt })
    }

    fn call(&self, method: Method, verb: &str, object: &Reference, path: String) -> Call<'_> {
        let attempt = format!("{verb} {}", self.secret_names().describe(object));
        Call { method, path, accept: JSON, body: None, effect: Effect::None, user: self.user.as_deref(), attempt }
    }

    fn write(&self, call: Call, media_type: &str, body: &Value) -> Result<Value> {
        self.send(Call { body: Some((media_type, body)), effect: Effect::Write, ..call })
    }

    fn send(&self, call: Call) -> Result<Value> {
        self.shared.transport.send(&call).map_err(|error| self.secret_names().scrub(error))
    }

    fn collection_path(&self, object: &Reference) -> Result<String> {
        let Served { api_version, plural, is_namespaced, .. } = self.served(&object.api_version, &object.kind)?;
        let root = if api_version.contains('/') { "apis" } else { "api" };
        Ok(match is_namespaced && !object.namespace.is_empty() {
            true => format!("/{root}/{api_version}/namespaces/{}/{plural}", self.segment(&object.namespace)?),
            false => format!("/{root}/{api_version}/{plural}"),
        })
    }

    fn object_path(&self, object: &Reference) -> Result<String> {
        Ok(format!("{}/{}", self.collection_path(object)?, self.segment(&object.name)?))
    }

    fn segment(&self, name: &str) -> Result<String> {
        let shown = || self.secret_names().shown(name);
        segment(name)
            .ok_or_else(|| Error::Invalid(format!("`{}` can't be the name of an object or a namespace", shown())))
    }
}

/// A name must not lead to another path: an empty one would address the whole collection.
fn segment(name: &str) -> Option<String> {
    (!matches!(name, "" | "." | "..") && !name.contains(['/', '%'])).then(|| escape(name))
}

fn escape(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'_' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment() {
        assert_eq!(segment("system:a b?x#").unwrap(), "system%3Aa%20b%3Fx%23");
        for name in ["", ".", "..", "../secrets", "a%2Fb"] {
            assert!(segment(name).is_none(), "{name}");
        }
    }
}

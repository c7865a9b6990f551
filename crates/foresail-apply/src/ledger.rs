//! The ledger: what an installation knows of its own doings, in Secrets beside its Lease, where tenants can't write.
//!
//! Each [`Document`] is a Secret of its own. So none grows with the number of releases, shards never write the same
//! one, and each write is whole or not made at all. A run reads them all with one list.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{Api, Reference};
use crate::digest::digest;
use crate::error::{Error, Result};
use crate::installation::{INSTALLATION, Installation};
use crate::json::{label, text};
use crate::objects::Manager;
use crate::settings::Settings;

const LEDGER: &str = "foresail/ledger";

/// A kind of thing that the ledger holds, as JSON.
pub(crate) trait Document: Serialize + DeserializeOwned {
    /// The word for it in its Secret's name, label and key.
    const KIND: &'static str;

    /// What it is about. There is one document of a kind for each subject.
    fn subject(&self) -> String;
}

/// A document as it was read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Stored<D> {
    pub document: D,
    pub resource_version: String,
    /// By the API server's clock.
    pub created: Option<Timestamp>,
}

/// The documents of all installations that share a name and a namespace.
pub(crate) struct Contents(Vec<Value>);

impl Contents {
    pub(crate) fn all<D: Document>(&self) -> impl Iterator<Item = Stored<D>> {
        self.0.iter().filter(|secret| label(secret, LEDGER) == D::KIND).filter_map(decode)
    }
}

/// It is the run's own, so no account is impersonated for it. In a dry run its writes do nothing.
pub(crate) struct Ledger<'a> {
    api: &'a Api,
    namespace: &'a str,
    name: &'a str,
    is_read_only: bool,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(api: &'a Api, settings: &'a Settings) -> Self {
        Self { api, namespace: settings.namespace(api), name: &settings.name, is_read_only: settings.dry_run }
    }

    /// The ledger of another installation, to be read.
    pub(crate) fn of_other(&self, other: &'a Installation) -> Self {
        Self { api: self.api, namespace: other.namespace(), name: other.name(), is_read_only: true }
    }

    pub(crate) fn read(&self) -> Result<Contents> {
        let secrets = Reference::new("v1", "Secret", self.namespace, "");
        let selector = format!("{LEDGER},{INSTALLATION}={}", self.name);
        self.api.list(&secrets, &selector).map(Contents).map_err(|error| self.explain(error))
    }

    pub(crate) fn get<D: Document>(&self, subject: &str) -> Result<Option<D>> {
        let secret = self.api.get(&self.secret::<D>(subject))?;
        Ok(secret.as_ref().and_then(decode).map(|stored| stored.document))
    }

    pub(crate) fn put<D: Document>(&self, document: &D) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        let Reference { namespace, name, .. } = self.secret::<D>(&document.subject());
        let labels = json!({LEDGER: D::KIND, INSTALLATION: self.name});
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": encode(document)});
        self.api.apply(&secret, Manager::FORESAIL.name).map(drop).map_err(|error| self.explain(error))
    }

    /// Replaces a document only if nobody has written or deleted it since it had `resource_version`.
    pub(crate) fn put_if_unchanged<D: Document>(&self, document: &D, resource_version: &str) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        let patch = json!({"metadata": {"resourceVersion": resource_version}, "data": encode(document)});
        self.api.merge(&self.secret::<D>(&document.subject()), &patch, Manager::FORESAIL.name).map(drop)
    }

    pub(crate) fn delete<D: Document>(&self, document: &D) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        self.api.delete(&self.secret::<D>(&document.subject()), None, "Background")
    }

    fn secret<D: Document>(&self, subject: &str) -> Reference {
        let name = format!("foresail.{}.{}", D::KIND, digest(&format!("{} {subject}", self.name)));
        Reference::new("v1", "Secret", self.namespace, &name)
    }

    fn explain(&self, error: Error) -> Error {
        if error.code() != Some(403) {
            return error;
        }
        Error::Invalid(format!(
            "{error}; the ledger needs `get`, `list`, `create`, `patch` and `delete` on Secrets in `{}`",
            self.namespace
        ))
    }
}

fn encode<D: Document>(document: &D) -> Value {
    json!({D::KIND: STANDARD.encode(json!(document).to_string())})
}

fn decode<D: Document>(secret: &Value) -> Option<Stored<D>> {
    let bytes = STANDARD.decode(text(&secret["data"][D::KIND])).ok()?;
    Some(Stored {
        document: serde_json::from_slice(&bytes).ok()?,
        resource_version: text(&secret["metadata"]["resourceVersion"]).to_owned(),
        created: text(&secret["metadata"]["creationTimestamp"]).parse().ok(),
    })
}

/// The present, as documents give times: RFC 3339 in UTC, which sorts as text.
pub(crate) fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

//! What kustomize-controller takes out of an object before it applies it.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_kube::apis;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

use crate::api::{Api, Reference};
use crate::error::Result;
use crate::json::{items, text};

const CLIENT_CONFIG: &str = "/spec/conversion/webhook/clientConfig";

/// Many CRDs ship a placeholder such as `Cg==` for an injector to fill in. One that has it is never established.
pub(super) fn without_invalid_ca_bundle(object: &Value) -> Cow<'_, Value> {
    let mut object = Cow::Borrowed(object);
    let bundle = object.pointer(CLIENT_CONFIG).and_then(|config| config.get("caBundle"));
    if Reference::of(&object).is_definition()
        && bundle.is_some_and(|bundle| !holds_certificate(text(bundle)))
        && let Some(config) = object.to_mut().pointer_mut(CLIENT_CONFIG).and_then(Value::as_object_mut)
    {
        config.remove("caBundle");
    }
    object
}

/// Go passes over line breaks in base64.
fn holds_certificate(bundle: &str) -> bool {
    let pem = STANDARD.decode(bundle.replace(['\r', '\n'], ""));
    pem.is_ok_and(|pem| CertificateDer::pem_slice_iter(&pem).any(|certificate| certificate.is_ok()))
}

/// The object without the fields that its kind lacks; none if that is the object as it is.
///
/// Flux reads a built-in kind into its Go type, which drops them. Here the cluster's own schema decides, so that a
/// field which is newer than foresail is never lost.
pub(super) fn without_unknown_fields(api: &Api, object: &Value) -> Result<Option<Value>> {
    let reference = Reference::of(object);
    let is_typed = match (reference.group(), reference.kind.as_str()) {
        ("apiextensions.k8s.io" | "apiregistration.k8s.io", _) => false,
        ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => false,
        (group, _) => apis::is_built_in_group(group),
    };
    if !is_typed {
        return Ok(None);
    }
    let schemas = api.schemas(&reference.api_version)?;
    let describes_it = |schema: &&Value| {
        let mut kinds = items(&schema["x-kubernetes-group-version-kind"]).iter();
        kinds.any(|kind| reference.is(text(&kind["group"]), text(&kind["kind"])))
    };
    let Some(schema) = schemas.as_object().and_then(|all| all.values().find(describes_it)) else { return Ok(None) };
    let mut known = object.clone();
    drop_unknown(&mut known, schema, &schemas);
    Ok(Some(known).filter(|known| known != object))
}

fn drop_unknown(value: &mut Value, schema: &Value, schemas: &Value) {
    // A reference is wrapped in `allOf` where the field has a description of its own.
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    let schema = reference.and_then(|path| path.rsplit('/').next()).map_or(schema, |name| &schemas[name]);
    match value {
        Value::Object(fields) => {
            if let Some(properties) = schema["properties"].as_object() {
                fields.retain(|key, _| properties.contains_key(key));
            }
            for (key, child) in fields {
                drop_unknown(child, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]), schemas);
            }
        }
        Value::Array(list) => list.iter_mut().for_each(|item| drop_unknown(item, &schema["items"], schemas)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_bundle_with_a_certificate_stays() {
        let pem = STANDARD.encode("-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n");
        for (bundle, stays) in [(pem.as_str(), true), ("Cg==", false), ("", false), ("not base64", false)] {
            let definition = json!({
                "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}},
            });
            assert_eq!(*without_invalid_ca_bundle(&definition) == definition, stays, "{bundle}");
        }
    }
}

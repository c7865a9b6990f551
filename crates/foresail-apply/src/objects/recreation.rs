//! Asking the server whether an object could be made once others are gone, before any is deleted.

use serde_json::{Value, json};

use super::object::Object;
use crate::api::{Api, Reference};
use crate::error::Error;
use crate::json::items;
use crate::refusal::Cause;

impl Object {
    /// Whether `refusal`, of an update, would be overcome by making the object again. `going` has it as it is.
    ///
    /// Under `force`, Flux deletes whatever is refused as invalid, even if it then can't make it again. So the server
    /// is first asked to try it as a new object. It validates one before it finds that the name is taken.
    pub(crate) fn needs_recreation(&self, api: &Api, refusal: &Error, going: &[Value]) -> bool {
        refusal.refusal_cause() == Some(Cause::Invalid)
            && match api.try_create(&self.without_allocations(going).body) {
                Ok(_) => true,
                // A quota counts the object that is still there.
                Err(error) => matches!(error.refusal_cause(), Some(Cause::AlreadyExists | Cause::OverQuota)),
            }
    }

    /// It without its claims to what the objects `going` will set free: node ports, addresses, and being the default class.
    pub(crate) fn without_allocations(&self, going: &[Value]) -> Self {
        let mut freed = Vec::new();
        for spec in going.iter().filter(|live| Reference::of(live).is("", "Service")).map(|live| &live["spec"]) {
            freed.extend(items(&spec["ports"]).iter().map(|port| &port["nodePort"]));
            freed.extend(items(&spec["clusterIPs"]).iter().filter(|address| *address != "None"));
            freed.push(&spec["healthCheckNodePort"]);
        }
        let is_freed = |claim: &Value| freed.contains(&claim) || items(claim).iter().any(|one| freed.contains(&one));
        let withdraw = |holder: &mut Value, fields: &[&str]| {
            if let Some(holder) = holder.as_object_mut() {
                holder.retain(|field, claim| !(fields.contains(&field.as_str()) && is_freed(claim)));
            }
        };
        let mut object = self.clone();
        if let Some(spec) = object.body.get_mut("spec").filter(|_| object.reference.is("", "Service")) {
            withdraw(spec, &["clusterIP", "clusterIPs", "healthCheckNodePort"]);
            let ports = spec.get_mut("ports").and_then(Value::as_array_mut);
            ports.into_iter().flatten().for_each(|port| withdraw(port, &["nodePort"]));
        }
        let is_default = |class: &Value| {
            Reference::of(class).is("scheduling.k8s.io", "PriorityClass") && class["globalDefault"] == true
        };
        if is_default(&object.body) && going.iter().any(is_default) {
            object.body["globalDefault"] = json!(false);
        }
        object
    }
}

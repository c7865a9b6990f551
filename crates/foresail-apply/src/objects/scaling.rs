//! A StatefulSet with `whenScaled: Delete` has Kubernetes delete the claims of the replicas that it gives up. So an
//! update can lose data although the run itself deletes nothing.

use foresail_kube::data;
use serde_json::Value;

use super::object::{Manager, Object};
use crate::api::Api;
use crate::error::Result;
use crate::json::to_node;

/// The StatefulSets among `objects` that would lose claims if they were applied, as they are in the cluster.
pub(crate) fn scaled_down<'o>(
    api: &Api,
    manager: Manager,
    objects: impl IntoIterator<Item = &'o Object>,
) -> Result<Vec<Value>> {
    let mut sets = Vec::new();
    for object in objects.into_iter().filter(|object| data::is_stateful_set(&object.reference.id())) {
        let Some(live) = object.live(api)? else { continue };
        // A manifest may leave `replicas` to an autoscaler, so only the server knows what the count will be.
        let after = match object.try_apply_over(api, manager, &live) {
            Ok(after) => after,
            Err(error) if error.is_transient() => return Err(error),
            // A hook may yet mend what the server refuses now.
            Err(_) => object.body.clone(),
        };
        if data::loses_claims(&to_node(&live), &to_node(&after)) {
            sets.push(live);
        }
    }
    Ok(sets)
}

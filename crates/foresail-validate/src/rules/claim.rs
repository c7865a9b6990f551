//! Claims, wherever they are written.

use super::metadata;
use crate::field::Field;
use crate::form;

/// What a claim and a volume have in common.
pub(super) fn access(spec: Field) {
    let modes = spec.get("accessModes").required();
    modes.all_of(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]);
    let is_for_one_pod = |mode: Field| mode.equals("ReadWriteOncePod");
    if modes.items().any(is_for_one_pod) && modes.items().any(|mode| mode.differs("ReadWriteOncePod")) {
        modes.refuse("can't have `ReadWriteOncePod` beside another mode");
    }
    spec.get("volumeMode").one_of(&["Filesystem", "Block"]);
    spec.get("storageClassName").is(form::SUBDOMAIN);
}

pub(super) fn spec(spec: Field) {
    access(spec);
    let size = spec.at("resources.requests.storage").present();
    if size.is_set() {
        size.positive();
    }
    spec.with("selector", metadata::selector);
    // The server drops a `dataSource` that it doesn't know, unless there is a `dataSourceRef`.
    spec.with("dataSourceRef", |source| {
        source.get("name").required();
        let kind = source.get("kind").required();
        if source.get("apiGroup").is(form::SUBDOMAIN).is_zero()
            && kind.is_filled()
            && kind.differs("PersistentVolumeClaim")
        {
            kind.must("be `PersistentVolumeClaim` when there is no `apiGroup`");
        }
    });
}

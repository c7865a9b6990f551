use std::sync::{Arc, OnceLock};

use foresail_flux::fetch::FetchError;

/// Where a connection leaves its own account of a failure, which gix would bury under its layers.
pub(super) type FailureSlot = Arc<OnceLock<FetchError>>;

//! The risks that objects show by themselves, for a dry run. The run has asked the API server what it refuses, and has
//! decided what is deleted, so neither is foretold here.

use super::{Surroundings, data_loss, privilege, rbac, workloads};
use crate::objects::describe;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

/// Worst first.
pub(crate) fn find(subject: &Subject<'_>) -> Vec<Risk> {
    let surroundings = Surroundings::new(std::slice::from_ref(subject));
    let mut risks = Vec::new();
    for resource in &subject.resources {
        if let Some((object, loss)) =
            resource.removed().and_then(|object| Some((object, data_loss::loss(subject, object)?)))
        {
            let message = format!("{} will be deleted. {loss}", describe(object));
            risks.push(Risk::new(RiskCode::DataLoss, message, subject.blame(resource, None)));
        }
    }
    data_loss::check(subject, &mut risks);
    workloads::check(subject, &mut risks);
    privilege::check(subject, &surroundings, &mut risks);
    rbac::check(subject, &surroundings, &mut risks);
    risks.sort();
    risks.dedup();
    risks
}

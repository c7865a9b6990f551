//! Why the API server said no. Its answer is read here, once, and everything else goes by the [`Cause`].

use kube::core::Status;
use kube::core::response::reason;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    AlreadyExists,
    /// The namespace of the object doesn't exist.
    NoNamespace,
    /// Admission needs another object that doesn't exist, such as a Pod's account or its priority class.
    NoPrerequisite,
    /// RBAC says no. It judges before the body is read, so its message quotes nothing of the object but its name.
    NoRight,
    /// It would exceed a `ResourceQuota`.
    OverQuota,
    /// A server-side apply has an unknown field, a wrong type or a key that comes twice.
    Malformed,
    /// Validation failed, or a webhook says that a field is immutable.
    Invalid,
    /// A list took so long that its next page is gone.
    Expired,
    Other,
}

impl Cause {
    /// Some causes have no reason or details of their own in a `Status`, and are known only by their wording.
    pub(crate) fn of(code: u16, status: &Status) -> Self {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| status.message.contains(phrase));
        let details = status.details.as_ref();
        match code {
            409 if status.reason == reason::ALREADY_EXISTS => Self::AlreadyExists,
            404 if details.is_some_and(|details| details.kind == "namespaces") => Self::NoNamespace,
            410 => Self::Expired,
            422 => Self::Invalid,
            500 if says(&["failed to create typed patch object"]) => Self::Malformed,
            400 | 403 if says(&["is immutable", "immutable field"]) => Self::Invalid,
            403 if says(&["is forbidden: User \""]) && !status.message.contains('\n') => Self::NoRight,
            403 if says(&["exceeded quota"]) => Self::OverQuota,
            403 if says(&["not found", "was found"]) => Self::NoPrerequisite,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_is_read_by_its_details_where_it_has_any() {
        let cases = [
            (404, json!({"details": {"kind": "namespaces", "name": "shop"}}), Cause::NoNamespace),
            (404, json!({"message": "namespaces are fine", "details": {"kind": "pods"}}), Cause::Other),
            (409, json!({"reason": "AlreadyExists"}), Cause::AlreadyExists),
            (409, json!({"reason": "Conflict"}), Cause::Other),
            (422, json!({"reason": "Invalid"}), Cause::Invalid),
            (400, json!({"message": "admission webhook denied the request: size is immutable"}), Cause::Invalid),
            (
                403,
                json!({"message": "pods is forbidden: User \"a\" cannot list: role \"b\" not found"}),
                Cause::NoRight,
            ),
            (403, json!({"message": "serviceaccount a not found"}), Cause::NoPrerequisite),
        ];
        for (code, status, expected) in cases {
            assert_eq!(Cause::of(code, &serde_json::from_value(status.clone()).unwrap()), expected, "{status}");
        }
    }
}

//! The admission that git describes: Pod Security, policies, and the webhooks that may mend an object first.

mod matching;
mod mutation;
pub(crate) mod pod_security;
mod policy;
mod seen;

pub(crate) use self::matching::Attributes;
pub(crate) use self::mutation::Mutators;
pub(crate) use self::policy::{Policies, Subject};
pub(crate) use self::seen::{as_seen, pod_from};

//! Whether one of Flux's objects can be read at all, which every command needs to know and quickly.

use foresail_yaml::Node;

use crate::answer::{Cause, Fault, Outcome};
use crate::custom::{self, FluxApis};
use crate::decode::{Family, Reading, decode};
use crate::field::Review;
use crate::request::{Method, Unknowns};
use crate::versions::Versions;

/// The faults of an object by the schema that Flux has for `api_version` and its kind, with no CEL and with nulls passed
/// over. `minor` is that of Flux 2, if it is known. `None` if no Flux has such a schema.
pub fn flux_shape(object: &Node, api_version: &str, minor: Option<u64>, unknowns: &dyn Unknowns) -> Option<Vec<Fault>> {
    let kind = object["kind"].as_str()?;
    let served = FluxApis::served(api_version, kind)?;
    let flux = FluxApis { minor };
    let review = Review::new(object, Versions::ANY, unknowns);
    let versions = flux.served_versions(foresail_kube::group_of(api_version), kind);
    let is_served = versions.is_none_or(|versions| versions.contains(&served.version.as_str()));
    if !is_served {
        review.root(object).get("apiVersion").report(Outcome::Refused, Cause::NotServed, || {
            (format!("Flux 2.{} doesn't serve `{api_version}`", flux.versions().oldest()), None)
        });
    }
    let versions = if is_served { flux.versions() } else { FluxApis::default().versions() };
    let reading = Reading {
        family: Family::Custom,
        method: Method::Create,
        unknown_field: Outcome::Refused,
        versions,
        program: "Flux 2.",
    };
    let mut content = object.clone();
    content.make_map().remove("metadata");
    let decoded = decode(review.root(&content), served.schema(), reading);
    custom::check_constraints(review.root(&decoded), served.schema());
    Some(review.take_faults())
}

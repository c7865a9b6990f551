//! What the Kubernetes API server would say of an object, with no cluster. It knows nothing of Helm, files or git.
//!
//! A [`Cluster`] is a server of some [`Versions`], with the CRDs, namespaces and policies that it has been given. It
//! gives an [`Answer`] to a [`Request`], as the real one does: it reads the object by its schema, fills in defaults,
//! applies the rules of a built-in kind or a CRD's CEL, and then Pod Security and admission policies. Each [`Fault`]
//! has an [`Outcome`], and only [`Outcome::Refused`] is certain to stop the object. What objects refer to
//! by name, which the server never checks, is in [`references`].
//!
//! CEL is evaluated by recursion, so a thread that asks needs a stack of some megabytes.
//!
//! ```
//! use foresail_validate::{Cluster, Request, Versions};
//!
//! let service = foresail_yaml::helm::parse(
//!     "{apiVersion: v1, kind: Service, metadata: {name: cart}, spec: {ports: [{port: 70000}]}}",
//!     None,
//! )?;
//! let answer = Cluster::empty(Versions::only(34)).create(&Request::apply(&service));
//! assert_eq!(answer.faults[0].message, "`spec.ports[0].port` is `70000`, and must be from 1 to 65535");
//! assert_eq!(answer.stored["spec"]["type"].as_str(), Some("ClusterIP"));
//! # Ok::<(), foresail_yaml::Error>(())
//! ```

mod admission;
mod answer;
mod cel;
mod cluster;
mod compiled;
mod condition;
mod custom;
mod decode;
mod field;
mod form;
pub mod references;
mod request;
mod rules;
mod schema;
mod server;
mod shape;
mod update;
mod versions;

pub use answer::{Answer, Cause, Fault, Hint, Outcome};
pub use cel::CEL_BUDGET;
pub use cluster::Cluster;
pub use condition::Condition;
pub use field::MAX_FAULTS;
pub use request::{AllKnown, Method, Request, Unknowns};
pub use rules::MAX_DATA_SIZE;
pub use server::with_defaults;
pub use shape::flux_shape;
pub use versions::Versions;

//! `foresail reconcile` against a real API server, with the real `helm` as a witness.

mod beside_flux;
mod corpus;
mod crashes;
mod cronjob;
mod dry_run;
mod fleet;
mod helm;
mod kustomizations;
mod lifecycle;
mod moves;
mod protection;
mod prune;
mod remediation;
mod runs;
mod secrets;
mod sources;
mod tenants;

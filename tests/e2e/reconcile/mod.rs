//! `foresail reconcile` against a real API server, with the real `helm` as a witness.

mod applying;
mod authority;
mod beside_flux;
mod corpus;
mod crashes;
mod cronjob;
mod data;
mod dry_run;
mod fields;
mod fleet;
mod forecast;
mod helm;
mod kustomizations;
mod lifecycle;
mod monitoring;
mod moves;
mod operating;
mod protection;
mod prune;
mod records;
mod remediation;
mod runs;
mod secrets;
mod sops;
mod sources;
mod tenants;

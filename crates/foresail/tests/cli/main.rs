//! The command line, on repositories made for each test. No other program is needed.
#![allow(clippy::unwrap_used)]

mod charts;
mod commands;
mod config;
mod confinement;
mod diff;
mod discovery;
mod docs;
mod export;
mod extensions;
mod faults;
mod field_reports;
mod flux_versions;
mod generators;

mod forges;
mod images;
mod leaks;
mod placeholders;
mod preview_label;

mod references;
mod rig;
mod secrets;
mod validation;
mod values_from;
mod walk;

//! A file for each command: its arguments, and `run`.

pub(crate) mod build;
pub(crate) mod cache;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod explain;
pub(crate) mod export;
pub(crate) mod generate;
pub(crate) mod images;
pub(crate) mod init;
mod installation;
pub(crate) mod kustomize;
pub(crate) mod list;
pub(crate) mod reconcile;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod status;
pub(crate) mod suspend;
pub(crate) mod template;
pub(crate) mod values;

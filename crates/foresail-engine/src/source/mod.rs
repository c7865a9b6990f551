//! Flux's sources. A [`Resolver`] follows a reference to a [`Source`], and [`open`] gives that one's files.

mod address;
mod generator;
mod ignore;
mod model;
mod mount;
mod open;
mod resolve;
mod sparse;
mod submodules;

pub(crate) use self::model::{Place, Source};
pub(crate) use self::open::{as_flux_sees, chart_stand_in, guard_address, open, packaged_chart_folder, revision};
pub(crate) use self::resolve::Resolver;

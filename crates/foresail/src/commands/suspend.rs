//! `suspend` and `resume`.

use anyhow::Result;
use clap::Args;
use foresail_apply::Api;
use foresail_kube::ObjectId;

use super::installation::Target;
use crate::exit::Outcome;
use crate::output;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The HelmRelease
    #[arg(value_name = "NAMESPACE/NAME", value_parser = release)]
    release: ObjectId,
    #[command(flatten)]
    target: Target,
}

pub(crate) fn suspend(Arguments { release, target }: Arguments) -> Result<Outcome> {
    let entry = target.entry()?;
    let found = foresail_apply::suspend(&Api::connect()?, &target.flags.settings(), entry.as_deref(), &release)?;
    let news = if found.was_so { "was suspended already" } else { "is suspended until `foresail resume`" };
    output::print(format!("HelmRelease {release} {news}.\n"))?;
    if found.is_run_at_work && !found.was_so {
        output::warn(" a run is at work, and may still apply it; the next one won't");
    }
    Ok(Outcome::Fine)
}

pub(crate) fn resume(Arguments { release, target }: Arguments) -> Result<Outcome> {
    let entry = target.entry()?;
    let found = foresail_apply::resume(&Api::connect()?, &target.flags.settings(), entry.as_deref(), &release)?;
    let news = if found.was_so { "was not held by `foresail suspend`" } else { "is resumed; the next run applies it" };
    output::print(format!("HelmRelease {release} {news}.\n"))?;
    Ok(Outcome::Fine)
}

fn release(text: &str) -> Result<ObjectId, &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(ObjectId::new(namespace, name)),
        _ => Err("write it as NAMESPACE/NAME"),
    }
}

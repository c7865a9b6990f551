//! The two turns of a Kustomization: it is applied, and later its health is checked.

use foresail_flux::ObjectKey;

use super::pass::Pass;
use super::pruning;
use super::schedule::Turn;
use super::turn::{End, await_shard, check_dependencies};
use crate::error::{Error, Result};
use crate::kustomization::{Inventory, Kustomization};
use crate::outcome::{Effect, Outcome};
use crate::plan::Share;
use crate::release::Standing;

pub(super) fn apply(pass: &Pass, key: &ObjectKey, turn: &Turn) -> Result<End> {
    let Some(kustomization) = applier(pass, key) else { return Ok(End::Passed) };
    let declared = &pass.desired.declared[key];
    if let Some(reason) = kustomization.built.status.reason() {
        let place = reason.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
        return Err(Error::Invalid(format!("{}{place}", reason.full_message())));
    }
    if !pass.settings.all || declared.share == Share::Nobody {
        check_dependencies(pass, key, turn)?;
        let has_recovered = pass.observed.conditions.contains_key(key);
        return Ok(if has_recovered { Outcome::new(key, Effect::Unchanged, "").into() } else { End::Passed });
    }
    if let Some(skip_reason) = &declared.skip_reason {
        return Ok(Outcome::new(key, Effect::Skipped, skip_reason.message()).into());
    }
    pass.admission.check(key)?;
    check_dependencies(pass, key, turn)?;
    if declared.share == Share::OtherShard {
        let standing = || Ok(if kustomization.is_applied()? { Standing::Deployed } else { Standing::Open });
        return await_shard(pass, turn, kustomization.timeout(), standing);
    }
    let heading = Inventory {
        installation: pass.desired.installation.clone(),
        owners: declared.links.clone(),
        service_account: declared.service_account.clone(),
        objects: Vec::new(),
    };
    kustomization.apply(heading, &pruning::objects_to_prune(pass, key)?).map(End::from)
}

pub(super) fn check_health(pass: &Pass, key: &ObjectKey, turn: &Turn) -> Result<End> {
    if let Some(obstacle) = &turn.obstacle {
        return Err(Error::Blocked(obstacle.clone()));
    }
    let is_applied = pass.settings.all && !pass.settings.dry_run && pass.desired.skip_reason(key).is_none();
    if let Some(kustomization) = applier(pass, key).filter(|_| is_applied) {
        kustomization.await_health()?;
    }
    Ok(End::Passed)
}

fn applier<'a>(pass: &'a Pass, key: &ObjectKey) -> Option<Kustomization<'a>> {
    Some(Kustomization {
        built: pass.walk.built.get(key)?,
        api: pass.walk.api_for(key),
        inventories: pass.inventories,
        stored: &pass.observed.inventories,
        leave: pass.desired.leave(pass.settings, &pass.desired.declared.get(key)?.links),
        handovers: &pass.renders,
    })
}

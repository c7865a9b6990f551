//! The order in which `kustomize build` prints.

use foresail_yaml::Text;

use crate::Order;
use crate::error::Result;
use crate::gvk::{FIRST, LAST, gvk_text, or, rank};
use crate::resource::Resource;
use crate::resources::Resources;
use crate::setting::Setting;

/// Puts the resources in the order that `options` (the `sortOptions`) asks for, or else in `fallback`.
pub(crate) fn sorted(resources: Resources, options: Setting, fallback: Order) -> Result<Vec<Resource>> {
    let kinds = options
        .with_fields(&["order", "legacySortOptions"])?
        .get("legacySortOptions")
        .with_fields(&["orderFirst", "orderLast"])?;
    let order = match options.get("order").text()?.as_str() {
        _ if !options.is_set() => fallback,
        "legacy" => Order::Sorted,
        "fifo" if !kinds.is_set() => Order::Input,
        "fifo" => return Err(kinds.invalid("`legacySortOptions` needs `order: legacy`")),
        _ => return Err(options.invalid("`order` must be `fifo` or `legacy`")),
    };
    if order == Order::Input {
        return Ok(resources.into_vec());
    }
    let (first, last) = if kinds.is_set() {
        (kinds.get("orderFirst").texts()?, kinds.get("orderLast").texts()?)
    } else {
        (FIRST.map(Text::from).into(), LAST.map(Text::from).into())
    };
    resources.check_all_unique()?;
    let mut resources = resources.into_vec();
    resources.sort_by_cached_key(|Resource { id, .. }| {
        let is_core_namespace = id.gvk.kind == "Namespace" && id.gvk.group.is_empty();
        let name = format!("{}|{}", or(&id.namespace, "~X"), or(&id.name, "~N"));
        (rank(&id.gvk, &first, &last), !is_core_namespace, gvk_text(&id.gvk), name)
    });
    Ok(resources)
}

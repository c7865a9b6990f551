//! A path that goes on inside a string of JSON or YAML.

use foresail_yaml::{MASK, Node, Origin, Style, helm, json, kustomize};

use super::assign;
use super::path::{FieldPath, Step};
use crate::error::Result;
use crate::limits::Budget;
use crate::scalar::{is_scalar, with_text};

/// Sets the field, if `path` leads into a string, and tells whether it did.
pub(super) fn write(
    path: &FieldPath,
    root: &mut Node,
    value: &Node,
    create: Option<&Node>,
    budget: &Budget,
) -> Result<bool> {
    let Some((holder, steps)) = string_on_the_way(root, &path.steps) else { return Ok(false) };
    let text = holder.as_str().unwrap_or_default();
    let Some(mut document) =
        kustomize::parse_all(text, Some(&Origin::start_of(""))).ok().and_then(|all| all.into_iter().next())
    else {
        return Ok(false);
    };
    let mut edits = Vec::new();
    FieldPath { text: path.text.clone(), steps: steps.to_vec() }.write(&mut document, create, &mut |field| {
        let old = field.clone();
        assign(field, value, path)?;
        budget.write(field)?;
        edits.push((old, field.clone()));
        Ok(())
    })?;
    let written = if !text.trim_start().starts_with(['{', '[']) {
        splice_all(text, edits).unwrap_or_else(|| helm::to_yaml(&document)).trim().to_owned()
    } else if text.contains('\n') && text.contains("  ") {
        json::to_string_pretty(&document)
    } else {
        json::to_string(&document)
    };
    *holder = with_text(holder, written);
    if value.has_secrets() {
        holder.set_mask(MASK);
    }
    Ok(true)
}

fn string_on_the_way<'n, 's>(node: &'n mut Node, steps: &'s [Step]) -> Option<(&'n mut Node, &'s [Step])> {
    let (step, rest) = steps.split_first()?;
    if node.as_str().is_some() {
        return Some((node, steps));
    }
    let child = match (step, step.position(node.items())) {
        (_, Some(position)) => &mut node.as_list_mut()?.make_mut()[position],
        (Step::Key(key), None) => node.get_mut(key)?,
        _ => return None,
    };
    string_on_the_way(child, rest)
}

/// Rewrites one-line scalars where they stand, since kustomize keeps the order of keys and the comments.
fn splice_all(text: &str, mut edits: Vec<(Node, Node)>) -> Option<String> {
    edits.sort_by(|(a, _), (b, _)| b.origin.cmp(&a.origin));
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    for (old, new) in edits.iter() {
        let origin = old.origin.as_ref().filter(|_| is_scalar(old) && is_scalar(new))?;
        let line = lines.get_mut(origin.line as usize - 1)?;
        let (start, _) = line.char_indices().nth(origin.column as usize - 1)?;
        let before = if old.style == Style::Plain { old.scalar_text()?.into() } else { spell(old, old.style)? };
        line[start..].starts_with(&before).then_some(())?;
        line.replace_range(start..start + before.len(), &spell(new, old.style)?);
    }
    Some(lines.join("\n"))
}

/// A scalar on one line, in `style` if it can be.
fn spell(node: &Node, style: Style) -> Option<String> {
    let text = node.scalar_text().filter(|text| !text.contains('\n'))?;
    match style {
        Style::DoubleQuoted => Some(json::to_string_raw(&text.as_ref().into())),
        Style::SingleQuoted => Some(format!("'{}'", text.replace('\'', "''"))),
        Style::Plain if node.as_str().is_some() => Some(helm::to_yaml_pretty(node).trim_end().into()),
        Style::Plain => Some(text.into()),
        _ => None,
    }
}

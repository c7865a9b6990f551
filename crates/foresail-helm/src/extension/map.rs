//! Reading what `map.yaml` yields.

use foresail_yaml::{Node, Note, Origin, Value, helm};

use crate::error::Result;
use crate::{ChartFile, Error, ErrorKind};

/// The values in `output`, each placed at the line of `file` that wrote it.
pub(super) fn read(file: &ChartFile, output: &[u8]) -> Result<Node> {
    let start = file.origin();
    let as_text = |bytes| {
        let refusal = |error| Error::new(ErrorKind::Extension, format_args!("map.yaml must be text: {error}"));
        foresail_yaml::decode(bytes, None).map_err(|error| refusal(error).at(Some(&start)))
    };
    let source = as_text(&file.content)?;
    let lines: Vec<&str> = source.lines().collect();
    let output = as_text(output)?;
    let mut mapped = helm::parse_values(&output, None).map_err(|error| {
        let line = error.line() as usize;
        let written = output.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let written = written.split_once(':').map_or(written, |(key, _)| key).trim();
        let at = lines.iter().position(|line| !written.is_empty() && line.trim_start().starts_with(written));
        let message = format_args!("map.yaml must yield a map of values; line {line} of its output: {error}");
        Error::new(ErrorKind::Extension, message).at(Some(&start.offset(at.unwrap_or(0), 0)))
    })?;
    place(&mut mapped, &lines, None, &start);
    Ok(mapped)
}

/// The output's lines are not the template's. A key is placed at the first line, from its parent's on, that has it; one
/// that a function wrote, at its parent's.
fn place(node: &mut Node, lines: &[&str], line: Option<usize>, start: &Origin) {
    node.origin = Some(line.map_or_else(|| start.clone(), |line| start.offset(line, indentation(lines[line]))));
    match &mut node.value {
        Value::Map(map) if !map.is_empty() => {
            for (key, inner) in map.iter_mut() {
                place(inner, lines, find_key(lines, line, key).or(line), start);
            }
        }
        Value::List(items) => {
            items.make_mut().iter_mut().for_each(|item| place(item, lines, line, start));
            node.add_note(Note::Mapped);
        }
        _ => node.add_note(Note::Mapped),
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Of the lines in the parent's block that have `key:`, the first of the least indented.
fn find_key(lines: &[&str], parent: Option<usize>, key: &str) -> Option<usize> {
    let has_key = |line: &str| {
        line.match_indices(key).any(|(at, _)| {
            let is_word_start = line[..at].chars().next_back().is_none_or(|before| " {,\"'".contains(before));
            is_word_start && line[at + key.len()..].trim_start_matches(['"', '\'']).starts_with(':')
        })
    };
    let first = parent.unwrap_or(0);
    let depth = parent.map(|line| indentation(lines[line]));
    let is_inside = |&(index, line): &(usize, &&str)| {
        let is_yaml = !line.trim().is_empty() && !line.trim_start().starts_with(['{', '#', '-']);
        index == first || !is_yaml || depth.is_none_or(|depth| indentation(line) > depth)
    };
    let block = lines.iter().enumerate().skip(first).take_while(is_inside);
    block.filter(|(_, line)| has_key(line)).min_by_key(|(_, line)| indentation(line)).map(|(index, _)| index)
}

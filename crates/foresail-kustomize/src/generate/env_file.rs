//! The `KEY=value` files of a generator.

use foresail_yaml::{Node, Text};

use crate::build::File;
use crate::error::{Result, invalid};

/// Where Go's line reader gives up.
const LONGEST_LINE: usize = (64 << 10) - 1;

/// One line that sets a key.
pub(super) struct Line<'f> {
    pub(super) key: Text,
    pub(super) value: &'f str,
    /// A node that stands where the line does.
    pub(super) source: Node,
    /// Whether it reads as no `KEY=value` that a person meant. Its key is then likely to be a part of some value.
    pub(super) is_stray: bool,
}

/// Quotes and spaces after the `=` belong to the value, and a name alone is empty.
pub(super) fn lines(file: &File) -> Result<Vec<Line<'_>>> {
    let mut lines = Vec::new();
    // A shell would read on to the closing quote, so people write values of several lines that way.
    let mut open_quote = None;
    for (index, line) in file.bytes.split(|&byte| byte == b'\n').enumerate() {
        let at = |column| Node::null().with_origin(Some(file.start.offset(index, column)));
        if line.len() > LONGEST_LINE {
            let message =
                "kustomize silently drops a line of 64 KiB and all that follow it; give this value under `files`";
            return Err(invalid(message).at(&at(0)));
        }
        let line = str::from_utf8(line).map_err(|error| {
            let column = String::from_utf8_lossy(&line[..error.valid_up_to()]).chars().count();
            invalid("an env file must be UTF-8; save it as that").at(&at(column))
        })?;
        let line = line.strip_prefix('\u{feff}').filter(|_| index == 0).unwrap_or(line);
        let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
        let pair = line.split_once('=');
        let (key, value) = pair.unwrap_or((line, ""));
        if key.is_empty() || key.starts_with('#') {
            continue;
        }
        let is_stray = open_quote.is_some() || pair.is_none() || !is_meant_as_key(key, value);
        open_quote = match open_quote {
            Some(quote) => Some(quote).filter(|&quote| !line.contains(quote)),
            None => ['"', '\''].into_iter().find(|&quote| value.starts_with(quote) && !value[1..].contains(quote)),
        };
        lines.push(Line { key: key.into(), value, source: at(0), is_stray });
    }
    Ok(lines)
}

/// Whether `key=value` has a key that Kubernetes takes, and is not just base64 with its padding.
pub(super) fn is_meant_as_key(key: &str, value: &str) -> bool {
    let is_valid = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let has_both_cases = key.contains(char::is_lowercase) && key.contains(char::is_uppercase);
    let is_padding = value == "=" || (value.is_empty() && has_both_cases && !key.contains(['-', '.', '_']));
    is_valid && !is_padding
}

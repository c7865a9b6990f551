//! Running templates.

mod expression;
mod library;
mod machine;
mod session;
mod snippets;

pub use library::Library;
pub use session::Session;

const NO_VALUE: &[u8] = b"<no value>";

/// `output` without the `<no value>` that Go prints for nothing. Helm cuts it from each file and from `tpl`'s result.
pub fn without_no_value(output: Vec<u8>) -> Vec<u8> {
    let mut found = memchr::memchr_iter(b'<', &output).filter(|&at| output[at..].starts_with(NO_VALUE)).peekable();
    if found.peek().is_none() {
        return output;
    }
    let mut kept = Vec::with_capacity(output.len());
    let mut start = 0;
    for at in found {
        kept.extend_from_slice(&output[start..at]);
        start = at + NO_VALUE.len();
    }
    kept.extend_from_slice(&output[start..]);
    kept
}

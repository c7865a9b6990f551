//! Scalars after `|` and `>`.

use super::properties::Properties;
use super::{Dialect, Item, Reader, Result};
use crate::origin::advance;
use crate::write::fits_block;
use crate::{Node, Style, Syntax};

/// What becomes of the line breaks at the end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chomping {
    Strip,
    KeepOne,
    KeepAll,
}

impl<'a> Reader<'a> {
    pub(super) fn block_scalar(&mut self, indent: usize, properties: Properties<'a>) -> Result<Node> {
        let mark = self.at;
        let style = if self.peek() == b'|' { Style::Literal } else { Style::Folded };
        let (chomping, step) = self.block_header()?;
        let mut text = String::new();
        let column = match step {
            Some(step) => indent.saturating_sub(1) + step,
            None => self.first_column().max(indent).max(1),
        };
        self.empty_lines(column, &mut text)?;
        // Where the last line's text ends, and whether that line may be folded into the next.
        let mut last: Option<(usize, bool)> = None;
        while self.at.column() == column && self.peek() != 0 {
            let folds = style == Style::Folded && !matches!(self.peek(), b' ' | b'\t');
            if let Some((end, true)) = last
                && folds
                && text[end..].starts_with('\n')
            {
                text.replace_range(end..=end, if text.len() == end + 1 { " " } else { "" });
            }
            let from = self.at.offset;
            self.skip_to_line_end();
            text.push_str(&self.text[from..self.at.offset]);
            last = Some((text.len(), folds));
            if self.peek() == b'\n' {
                self.take_break(&mut text);
                self.empty_lines(column, &mut text)?;
            }
        }
        match (chomping, last) {
            (Chomping::KeepAll, _) => {}
            (_, None) => text.clear(),
            (Chomping::Strip, Some((end, _))) => text.truncate(end),
            (Chomping::KeepOne, Some((end, _))) => text.truncate(text.ceil_char_boundary(end + 1)),
        }
        if style == Style::Folded && self.dialect == Dialect::Kustomize {
            text = refolded(text);
        }
        self.block_may_start = true;
        let mut node = self.node(Item::Scalar(text.into(), style), properties, mark, None)?;
        node.block_column = advance(self.start.map_or(1, |start| start.column), column);
        Ok(node)
    }

    fn block_header(&mut self) -> Result<(Chomping, Option<usize>)> {
        let mut chomping = Chomping::KeepOne;
        let mut step = None;
        loop {
            self.at.offset += 1;
            match self.peek() {
                b'-' if chomping == Chomping::KeepOne => chomping = Chomping::Strip,
                b'+' if chomping == Chomping::KeepOne => chomping = Chomping::KeepAll,
                digit @ b'1'..=b'9' if step.is_none() => step = Some(usize::from(digit - b'0')),
                _ => break,
            }
        }
        self.skip_blanks();
        if self.peek() == b'#' {
            self.skip_to_line_end();
        }
        match self.peek() {
            0 => {}
            b'\n' => self.skip_break(),
            _ => return Err(self.error(Syntax::InvalidBlockHeader)),
        }
        Ok((chomping, step))
    }

    /// The widest indentation up to the first line with text. A tab there counts as indentation, and so is refused.
    fn first_column(&self) -> usize {
        let mut widest = 0;
        for line in self.rest().split(|&byte| byte == b'\n') {
            let spaces = line.iter().take_while(|&&byte| byte == b' ').count();
            widest = widest.max(spaces + usize::from(line.get(spaces) == Some(&b'\t')));
            if spaces < line.len() {
                break;
            }
        }
        widest
    }

    /// Takes the lines that hold only indentation, and the indentation of the next.
    fn empty_lines(&mut self, column: usize, text: &mut String) -> Result<()> {
        loop {
            // The text may end on the header's own line, which is no part of the scalar.
            let furthest = self.at.offset.max(self.at.line_start + column);
            self.skip_spaces();
            self.at.offset = self.at.offset.min(furthest);
            match self.peek() {
                b'\n' => self.take_break(text),
                b'\t' if self.at.column() < column => return Err(self.error(Syntax::Tab)),
                _ => return Ok(()),
            }
        }
    }

    fn take_break(&mut self, text: &mut String) {
        text.push(self.source.line_break(self.at.offset));
        self.skip_break();
    }
}

/// What kustomize makes of a folded scalar, which it writes out and reads again.
///
/// A line break between two unindented lines must be written twice. go-yaml v3 decides that by the scalar's first
/// line where it means the next one, so breaks are gained before an indented line, or lost after an indented first.
fn refolded(text: String) -> String {
    if !text.contains('\n') || !fits_block(&text) {
        return text;
    }
    let is_flush = |line: &str| line.starts_with(|c| !matches!(c, ' ' | '\t' | '\n'));
    let doubles = is_flush(text.trim_start_matches('\n'));
    let mut result = String::with_capacity(text.len());
    let mut rest = text.as_str();
    while let Some((line, after)) = rest.split_once('\n') {
        let next = after.trim_start_matches('\n');
        result.push_str(line);
        result.push_str(match (is_flush(line), doubles, is_flush(next)) {
            (true, true, false) if !after.is_empty() => "\n\n",
            (true, false, true) if next.len() == after.len() => " ",
            (true, false, true) => "",
            _ => "\n",
        });
        rest = after;
    }
    result + rest
}

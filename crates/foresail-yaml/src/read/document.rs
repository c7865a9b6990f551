//! Documents and what stands between them.

use super::{Mark, Reader, Result};
use crate::{ErrorKind, Node, Syntax};

/// Where a file is cut into documents. Both programs cut the text before their parser sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    /// At each line that starts with `---`; every document must be a map or empty.
    Values,
    /// The same, but the first line is left to the parser, and a document may be anything.
    Resources,
}

impl Reader<'_> {
    /// Reads every document that isn't null.
    pub(crate) fn documents(&mut self, cut: Cut) -> Result<Vec<Node>> {
        let whole = self.text;
        let first = (cut == Cut::Values && whole.starts_with("---")).then_some(0);
        let separators = memchr::memmem::find_iter(whole.as_bytes(), "\n---").map(|offset| offset + 1);
        let mut documents = Vec::new();
        let mut is_parsers = false;
        for end in first.into_iter().chain(separators).chain([whole.len()]) {
            self.text = &whole[..end];
            let start = self.at;
            let document = self.document()?;
            if cut == Cut::Values && !document.is_null() && document.as_map().is_none() {
                return Err(self.error_at(start, ErrorKind::NotAMap(document.type_name())));
            }
            if !document.is_null() {
                documents.push(document);
            }
            let line = self.at.line + memchr::memchr_iter(b'\n', self.rest()).count();
            self.text = whole;
            self.at = Mark { offset: end, line, line_start: end };
            if end < whole.len() {
                self.separator()?;
                // Both programs leave a `---` to the parser if nothing stands between it and the last cut.
                is_parsers = end == start.offset && !is_parsers;
                if !is_parsers {
                    self.skip_byte_order_mark();
                }
            }
        }
        Ok(documents)
    }

    /// Each piece is a text of its own, which may start with a mark: joined files from Windows do.
    fn skip_byte_order_mark(&mut self) {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        if self.rest().starts_with(MARK) {
            self.at.offset += MARK.len();
            self.at.line_start = self.at.offset;
        }
    }

    fn separator(&mut self) -> Result<()> {
        self.at.offset += "---".len();
        self.skip_blanks();
        if !matches!(self.peek(), 0 | b'\n' | b'#') {
            return Err(self.error(Syntax::InvalidSeparator));
        }
        self.skip_to_line_end();
        if self.peek() == b'\n' {
            self.skip_break();
        }
        Ok(())
    }

    /// Reads one document. As in go-yaml, whatever follows its root node is left unread.
    pub(crate) fn document(&mut self) -> Result<Node> {
        self.root().map_err(|error| error.or_cause(&self.source.text, self.start))
    }

    fn root(&mut self) -> Result<Node> {
        self.anchors.clear();
        self.tag_handles.clear();
        self.block_may_start = true;
        self.skip_to_token();
        let first = self.at;
        let has_directives = self.peek() == b'%';
        while self.peek() == b'%' && self.at.column() == 0 {
            self.directive()?;
            self.skip_to_token();
        }
        if self.at_marker(b"---") {
            self.at.offset += "---".len();
            self.block_may_start = false;
        } else if has_directives {
            let problem = if self.peek() == 0 { Syntax::StrandedDirective } else { Syntax::InvalidDirective };
            return Err(self.error_at(first, problem));
        } else if self.at_marker(b"...") {
            return Err(self.error(Syntax::ExpectedValue));
        }
        self.block_node(0, None)
    }

    fn directive(&mut self) -> Result<()> {
        let start = self.at;
        self.skip_to_line_end();
        let line = &self.text[start.offset..self.at.offset];
        match line.split_ascii_whitespace().take_while(|word| !word.starts_with('#')).collect::<Vec<_>>()[..] {
            ["%YAML", "1.1"] => {}
            ["%TAG", handle, prefix] if handle.starts_with('!') && handle.ends_with('!') => {
                self.tag_handles.insert(handle, prefix);
            }
            _ => return Err(self.error_at(start, Syntax::InvalidDirective)),
        }
        Ok(())
    }
}

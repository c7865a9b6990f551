use std::fmt;
use std::sync::Arc;

/// A file that nodes point back to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceFile {
    name: String,
}

impl SourceFile {
    /// A file that diagnostics call `name`: its path in the repository, where it has one.
    pub fn new(name: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into() })
    }

    /// What diagnostics call the file.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Where something was written.
///
/// A scalar points at its first character (its quote or its `|`). A map or list under a key points at that key, since
/// that is the line a person would look for. Text that is a whole file points at line 1, column 1.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    /// The file.
    pub file: Arc<SourceFile>,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
}

impl Origin {
    /// The start of the file called `name`.
    pub fn start_of(name: impl Into<String>) -> Self {
        Self { file: SourceFile::new(name), line: 1, column: 1 }
    }

    /// The place that lies `lines` further down and `columns` further right.
    #[must_use]
    pub fn offset(&self, lines: usize, columns: usize) -> Self {
        Self { file: self.file.clone(), line: advance(self.line, lines), column: advance(self.column, columns) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line)
    }
}

/// A line or column number, moved on.
pub(crate) fn advance(number: u32, by: usize) -> u32 {
    number.saturating_add(u32::try_from(by).unwrap_or(u32::MAX))
}

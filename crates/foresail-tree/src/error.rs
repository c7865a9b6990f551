/// The largest file that a tree hands out, in bytes.
pub const MAX_FILE_SIZE: u64 = 128 << 20;

/// Why a tree could not be read. Each variant holds the path as it should be shown to a person.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing is there.
    #[error("`{0}` does not exist")]
    NotFound(String),
    /// A link is where a file is needed.
    #[error("`{0}` is a symbolic link, which is never followed; name the file that it points to, or put a copy here")]
    Link(String),
    /// A folder is where a file is needed.
    #[error("`{0}` is not a file")]
    NotAFile(String),
    /// A file or a link is where a folder is needed.
    #[error("`{0}` is not a folder")]
    NotAFolder(String),
    /// The path leads above the root.
    #[error("`{0}` leads outside its source")]
    Escapes(String),
    /// The file is larger than [`MAX_FILE_SIZE`].
    #[error("`{0}` is larger than the limit of {limit} MiB for a file", limit = MAX_FILE_SIZE >> 20)]
    TooLarge(String),
    /// The storage lacks a part of the tree, as a clone may lack a submodule. That says nothing of what is there.
    #[error("can't read `{path}`: {cause}")]
    Incomplete {
        /// What was being read.
        path: String,
        /// What is lacking, and how to get it.
        cause: String,
    },
    /// The storage failed.
    #[error("can't read `{path}`: {cause}")]
    Unreadable {
        /// What was being read.
        path: String,
        /// What the storage said.
        cause: String,
    },
}

impl Error {
    pub(crate) fn from_io(path: String, error: &std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::NotFound(path),
            _ => Self::Unreadable { path, cause: error.to_string() },
        }
    }
}

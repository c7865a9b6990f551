use std::fmt::Display;

use crate::{Code, Diagnostic};

/// Why a release can't be exported, and what to do about it.
pub(super) fn impossible(cause: impl Display, hint: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::ExportImpossible, format!("it can't be exported: {cause}")).with_hint(hint.into())
}

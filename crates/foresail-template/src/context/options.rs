use super::Entropy;
use crate::Limits;

/// What reading a key that a map doesn't have gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    /// Nil, as in Helm.
    Zero,
    /// An error.
    Error,
}

/// How a [`Session`](crate::Session) behaves.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Options {
    /// By default the system's.
    pub entropy: Entropy,
    /// By default nil.
    pub missing_key: MissingKey,
    /// What all the session's runs together may use.
    pub limits: Limits,
    /// Whether the functions that came with Helm 4.3 are defined, and its fixes to others made. By default not.
    pub helm_4_3_functions: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            entropy: Entropy::System,
            missing_key: MissingKey::Zero,
            limits: Limits::default(),
            helm_4_3_functions: false,
        }
    }
}

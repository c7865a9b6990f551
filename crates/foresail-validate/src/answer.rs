//! What the server would say.

use foresail_yaml::{Node, Path};

/// What follows from a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    /// The object is refused.
    Refused,
    /// It is refused unless something that can't be seen from here mends it or allows it.
    MayBeRefused,
    /// It is taken, and the pods that are made from it are refused.
    PodsRefused,
    /// It is taken, without this field.
    Dropped,
    /// A rule could not be evaluated.
    Undecided,
}

/// What sort of rule is broken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The schema has no such field.
    UnknownField,
    /// The schema has the field only in other versions.
    OtherVersion,
    /// Something that is required is not there.
    Missing,
    /// A value has the wrong type, or breaks a rule.
    Invalid,
    /// A CEL rule of its CRD fails.
    Rule,
    /// Its kind has namespaces, and it has none.
    NoNamespace,
    /// Its CRD doesn't serve its version.
    NotServed,
    /// Its namespace's Pod Security level forbids it.
    PodSecurity,
    /// An admission policy denies it.
    Policy,
}

/// How to mend a fault.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hint {
    /// The field or value that was probably meant.
    Meant(String),
    /// What to do, in words.
    Advice(String),
}

/// One thing that is wrong with an object.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Fault {
    /// What follows from it.
    pub outcome: Outcome,
    /// What sort of rule it breaks.
    pub cause: Cause,
    /// Where it is, or where the missing field would be. It may have secret keys, so it is for finding the place.
    pub path: Path,
    /// What is wrong, with the path and without the object's name. Nothing masked is in it.
    pub message: String,
    /// How to mend it.
    pub hint: Option<Hint>,
}

impl Fault {
    /// The nodes of `object` on the way to the fault, from the nearest to the object itself.
    pub fn places<'a>(&self, object: &'a Node) -> Vec<&'a Node> {
        let mut places = vec![object];
        for segment in self.path.segments() {
            let Some(below) = places[places.len() - 1].at(&Path::from_iter([segment.clone()])) else { break };
            places.push(below);
        }
        places.reverse();
        places
    }

    /// Whether the server is sure to answer that the object is invalid, and not that it can't be read or is forbidden.
    pub fn is_of_content(&self) -> bool {
        self.outcome == Outcome::Refused
            && matches!(self.cause, Cause::Missing | Cause::Invalid | Cause::Rule | Cause::Policy)
    }

    /// Takes away the certainty of a refusal.
    pub fn doubt(&mut self) {
        self.outcome = self.outcome.max(Outcome::MayBeRefused);
    }

    pub(crate) fn conceal(&mut self, message: &str) {
        self.message = message.to_owned();
        self.hint = None;
    }

    /// The field that a misspelt one stands for.
    pub(crate) fn meant_path(&self) -> Option<Path> {
        let Some(Hint::Meant(name)) = self.hint.as_ref().filter(|_| self.cause == Cause::UnknownField) else {
            return None;
        };
        let mut path = self.path.clone();
        path.pop();
        Some(path.join(name.as_str()))
    }
}

/// The answer to a [`Request`](crate::Request).
#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// Whether there was a schema for the object's kind. Without one, only its metadata was judged.
    pub had_schema: bool,
    /// What is wrong, in the order in which it was found.
    pub faults: Vec<Fault>,
    /// The object with the server's defaults, and without what the server drops.
    pub stored: Node,
}

impl Answer {
    /// Whether the server is sure to refuse it.
    pub fn is_refusal(&self) -> bool {
        self.faults.iter().any(|fault| fault.outcome == Outcome::Refused)
    }
}

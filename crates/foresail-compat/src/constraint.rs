use crate::Version;
use crate::version::split;

const MAX_LENGTH: usize = 512;
const MAX_BRANCHES: usize = 32;

/// A range of versions, such as `>=1.2 <2 || 3.x`.
///
/// A bare `1.2.3` is exact and a bare `1.2` means `1.2.x`. A pre-release matches only in a branch that names one.
#[derive(Debug, Clone)]
pub struct Constraint {
    branches: Vec<Vec<Comparison>>,
}

/// A text that is no version range.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("improper constraint: {0:?}")]
pub struct ConstraintError(String);

#[derive(Debug, Clone)]
struct Comparison {
    operator: Operator,
    /// With zeros in the place of what is left open.
    bound: Version,
    /// How many of the three numbers are given.
    given: usize,
}

#[derive(Debug, Clone, Copy)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    Less,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings come first.
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

impl Constraint {
    /// Reads a range.
    pub fn parse(text: &str) -> Result<Self, ConstraintError> {
        let branches = (text.len() <= MAX_LENGTH).then(|| text.split("||").map(branch).collect::<Option<Vec<_>>>());
        match branches.flatten() {
            Some(branches) if branches.len() <= MAX_BRANCHES => Ok(Self { branches }),
            _ => Err(ConstraintError(text.to_owned())),
        }
    }

    /// Whether `version` is in the range.
    pub fn matches(&self, version: &Version) -> bool {
        self.branches.iter().any(|branch| {
            (version.prerelease().is_empty() || branch.iter().any(|each| !each.bound.prerelease().is_empty()))
                && branch.iter().all(|each| each.holds_for(version))
        })
    }
}

fn branch(text: &str) -> Option<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for group in text.split(',') {
        let mut words = group.split_ascii_whitespace().peekable();
        words.peek()?;
        let mut ahead = words.clone();
        if let (Some(low), Some("-"), Some(high)) = (ahead.next(), ahead.next(), ahead.next()) {
            comparisons.extend([Comparison::new(Operator::AtLeast, low)?, Comparison::new(Operator::AtMost, high)?]);
            words.nth(2);
        }
        while let Some(word) = words.next() {
            let spelled = OPERATORS.iter().find_map(|&(sign, operator)| Some((operator, word.strip_prefix(sign)?)));
            let (operator, bound) = spelled.unwrap_or((Operator::Equal, word));
            comparisons.push(Comparison::new(operator, if bound.is_empty() { words.next()? } else { bound })?);
        }
    }
    Some(comparisons)
}

impl Comparison {
    fn new(operator: Operator, text: &str) -> Option<Self> {
        let (core, prerelease, _) = split(text)?;
        let parts: Vec<_> = core.split('.').collect();
        let is_part = |part: &&str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit() || b"xX*".contains(&b));
        if parts.len() > 3 || !parts.iter().all(is_part) {
            return None;
        }
        let given = parts.iter().take_while(|part| !matches!(**part, "x" | "X" | "*")).count();
        let numbers = if given == 0 { "0".to_owned() } else { parts[..given].join(".") };
        Some(Self { operator, bound: Version::parse(&numbers).ok()?.with_prerelease(prerelease).ok()?, given })
    }

    /// A lone `*` counts as `0.0.0` under most operators, so `<=*` and `^*` match little: Masterminds' quirk.
    fn holds_for(&self, version: &Version) -> bool {
        let bound = &self.bound;
        let line = (version.major(), version.minor());
        let bound_line = (bound.major(), bound.minor());
        let same_major = line.0 == bound_line.0;
        let same_line = line == bound_line;
        match (self.operator, self.given) {
            (Operator::Equal, 3) => version == bound,
            (Operator::Equal | Operator::Tilde | Operator::Caret, 1) => version >= bound && same_major,
            (Operator::Equal | Operator::Tilde, given) => {
                version >= bound && (same_line || (given != 2 && bound_line == (0, 0) && bound.patch() == 0))
            }
            (Operator::NotEqual, 1) => !same_major,
            (Operator::NotEqual, 2) => !same_line || version.prerelease() != bound.prerelease(),
            (Operator::NotEqual, _) => version != bound,
            (Operator::Greater, 1) => line.0 > bound_line.0,
            (Operator::Greater, 2) => line > bound_line,
            (Operator::Greater, _) => version > bound,
            (Operator::Less, _) => version < bound,
            (Operator::AtLeast, _) => version >= bound,
            (Operator::AtMost, 1) => line.0 <= bound_line.0,
            (Operator::AtMost, 3) => version <= bound,
            (Operator::AtMost, _) => line <= bound_line,
            (Operator::Caret, given) => {
                version >= bound
                    && match bound_line {
                        (1.., _) => same_major,
                        (0, 0) if given != 2 => same_line && version.patch() == bound.patch(),
                        (0, _) => same_line,
                    }
            }
        }
    }
}

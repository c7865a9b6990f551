//! The random values and the time that templates see.

use std::cell::{OnceCell, RefCell};

use foresail_yaml::Text;
use rand::SeedableRng;
use rand::rngs::StdRng;
use sha2::{Digest, Sha256};

use crate::time::{Time, Zone};

/// What `now` is with [`Entropy::Seeded`]: the start of 2026, in UTC.
const FIXED_NOW: i64 = 1_767_225_600;

/// How far each seed moves that clock: 400 days and 13:01:01, so that every part of the date and the time differs.
const SECONDS_PER_SEED: i64 = 400 * 86_400 + 46_861;

/// How far back a YAML key is looked for.
const MAX_KEY: usize = 256;

/// Where random values and the time come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Entropy {
    /// The system's randomness, clock and time zone.
    System,
    /// Repeatable, for a preview, and so **never for real use**: the clock stands still in UTC, RSA keys are fixed
    /// and public, their signatures don't verify, and bcrypt has its lowest cost. Seeds 0 and 1 differ in
    /// the clock and the keys too, so two runs show all that comes from the seed.
    Seeded(u64),
}

impl Entropy {
    pub(crate) fn local_zone(self) -> Zone {
        if self == Self::System { Zone::local() } else { Zone::UTC }
    }

    pub(crate) fn now(self) -> Time {
        match self {
            Self::System => Time::now(),
            Self::Seeded(seed) => Time::from_unix(FIXED_NOW + i64::from(seed as u8) * SECONDS_PER_SEED, 0, Zone::UTC),
        }
    }
}

/// Gives each draw a generator of its own, so that a draw that is added to a template moves few others.
#[derive(Default)]
pub(super) struct Draws {
    system_seed: OnceCell<[u8; 32]>,
    stream: RefCell<Stream>,
}

#[derive(Default)]
struct Stream {
    name: Text,
    /// How often each purpose has drawn.
    counts: foldhash::HashMap<[u8; 32], u64>,
}

impl Draws {
    pub(super) fn in_stream<T>(&self, name: Text, inner: impl FnOnce() -> T) -> T {
        let outer = self.stream.replace(Stream { name, ..Stream::default() });
        let result = inner();
        self.stream.replace(outer);
        result
    }

    /// The generator for a call of `function`, whose result would follow `output`.
    pub(super) fn next(&self, entropy: Entropy, function: &str, output: &[u8]) -> StdRng {
        let mut stream = self.stream.borrow_mut();
        let mut purpose = match entropy {
            Entropy::System => Sha256::new_with_prefix(self.system_seed.get_or_init(rand::random)),
            Entropy::Seeded(seed) => Sha256::new_with_prefix(seed.to_le_bytes()),
        };
        for part in [stream.name.as_bytes(), function.as_bytes(), open_key(output).unwrap_or_default()] {
            purpose.update(part);
            purpose.update([0]);
        }
        let purpose: [u8; 32] = purpose.finalize().into();
        let count = stream.counts.entry(purpose).or_default();
        *count += 1;
        StdRng::from_seed(Sha256::new_with_prefix(purpose).chain_update(count.to_le_bytes()).finalize().into())
    }
}

/// The YAML key whose value comes next, if `output` ends in one.
fn open_key(output: &[u8]) -> Option<&[u8]> {
    let line = output[output.len().saturating_sub(MAX_KEY)..].rsplit(|&byte| byte == b'\n').next()?;
    let line = line.strip_suffix(b"\"").or(line.strip_suffix(b"'")).unwrap_or(line);
    // After `key:` with no blank, `{{-` has only trimmed its way back to an unrelated line.
    line.strip_suffix(b" ")?.trim_ascii().strip_suffix(b":")
}

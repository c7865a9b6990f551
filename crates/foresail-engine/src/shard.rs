//! Sharing the releases among several processes.

use std::str::FromStr;

use foresail_kube::ObjectId;
use serde::{Deserialize, Serialize};

/// One process's share of the releases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// Which share, from 0.
    pub index: u32,
    /// Of how many.
    pub count: u32,
}

impl Shard {
    /// Whether `id` falls to it. That goes by name alone, so that a release stays in its shard whatever else comes and
    /// goes. The hash is FNV-1a, with its halves folded.
    pub fn holds(self, id: &ObjectId) -> bool {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = id.to_string().bytes().fold(0xcbf2_9ce4_8422_2325, step);
        (hash ^ (hash >> 32)).checked_rem(self.count.into()) == Some(self.index.into())
    }

    /// Whether it also takes what belongs to no release.
    pub fn is_first(self) -> bool {
        self.index == 0
    }
}

/// Reads `I/N`.
impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        read().filter(|shard| shard.index < shard.count).ok_or("write it as I/N, with I from 0 to N-1")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_releases_evenly() {
        let ids: Vec<_> = (0..1000).map(|number| ObjectId::new("team", &format!("app-{number}"))).collect();
        let sizes = [0, 1, 2, 3].map(|index| ids.iter().filter(|id| Shard { index, count: 4 }.holds(id)).count());
        assert_eq!(sizes.iter().sum::<usize>(), 1000);
        assert!(sizes.iter().all(|size| (200..300).contains(size)), "{sizes:?}");
    }
}

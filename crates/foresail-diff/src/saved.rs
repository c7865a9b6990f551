//! Reading saved diffs, and merging them.

use std::collections::BTreeMap;

use foresail_engine::Shard;

use crate::assemble::SCHEMA;
use crate::{Cluster, Diff, Location, Problem, Severity};

/// Why saved diffs can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The text is not a diff.
    #[error("this is not the output of `foresail diff --format json`: {0}")]
    Malformed(String),
    /// Another version of foresail wrote it.
    #[error("this diff has schema {0}, and this version of foresail reads schema {SCHEMA}")]
    Schema(u64),
    /// The parts compare different commits.
    #[error("this diff compares other commits than the ones before it")]
    OtherCommits,
    /// A shard is there twice, or the parts were cut differently.
    #[error("shard {}/{} overlaps a diff before it", .0.index, .0.count)]
    Overlap(Shard),
}

impl Diff {
    /// Reads what `foresail diff --format json` wrote. The verdict is worked out again, and not taken on trust.
    pub fn from_json(json: &str) -> Result<Self, ReadError> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            schema: u64,
        }
        let json = json.trim_start_matches('\u{feff}');
        let malformed = |error: serde_json::Error| ReadError::Malformed(error.to_string());
        let Versioned { schema } = serde_json::from_str(json).map_err(malformed)?;
        if schema != u64::from(SCHEMA) {
            return Err(ReadError::Schema(schema));
        }
        let mut diff: Self = serde_json::from_str(json).map_err(malformed)?;
        diff.settle();
        Ok(diff)
    }

    /// Adds other shards, or other clusters, of the same two commits. A shard that is still missing is an error of the
    /// result. A failure has the place of the part that doesn't fit.
    pub fn merged(mut self, others: impl IntoIterator<Item = Self>) -> Result<Self, (usize, ReadError)> {
        self.withdraw_missing_shards();
        for (at, mut other) in others.into_iter().enumerate() {
            other.withdraw_missing_shards();
            self.add(other).map_err(|error| (at, error))?;
        }
        self.shards.sort();
        match self.missing_shards() {
            Some(problem) => self.diagnostics.push(problem),
            None => self.shards.clear(),
        }
        self.settle();
        Ok(self)
    }

    /// The error of a diff that covers only some of its shards.
    fn missing_shards(&self) -> Option<Problem> {
        let count =
            self.shards.first().map(|shard| shard.count as usize).filter(|count| *count != self.shards.len())?;
        let message = format!("only {} of {count} shards are here, so changes may be missing", self.shards.len());
        Some(Problem::new(Severity::Error, Problem::REVIEW_FAILED, &message, Location::default()))
    }

    /// A part may itself be a merge that lacked a shard, which this merge may bring.
    fn withdraw_missing_shards(&mut self) {
        let error = self.missing_shards();
        self.diagnostics.retain(|problem| Some(problem) != error.as_ref());
    }

    fn add(&mut self, other: Self) -> Result<(), ReadError> {
        let differ =
            |ours: &Option<String>, theirs: &Option<String>| ours.is_some() && theirs.is_some() && ours != theirs;
        if differ(&self.commits.old, &other.commits.old) || differ(&self.commits.new, &other.commits.new) {
            return Err(ReadError::OtherCommits);
        }
        let overlaps =
            |shard: &&Shard| self.shards.iter().any(|ours| ours.index == shard.index || ours.count != shard.count);
        if let Some(shard) = other.shards.iter().find(overlaps) {
            return Err(ReadError::Overlap(*shard));
        }
        let mut clusters: BTreeMap<String, Cluster> =
            self.clusters.drain(..).map(|ours| (ours.name.clone(), ours)).collect();
        for theirs in other.clusters {
            let add = |ours: &mut Cluster| {
                ours.unchanged = ours.unchanged.saturating_add(theirs.unchanged);
                ours.ignored = ours.ignored.saturating_add(theirs.ignored);
                ours.commit_only.extend(theirs.commit_only.clone());
            };
            clusters.entry(theirs.name.clone()).and_modify(add).or_insert_with(|| theirs.clone());
        }
        self.clusters = clusters.into_values().collect();
        self.settings_changed |= other.settings_changed;
        self.shards.extend(other.shards);
        self.changes.extend(other.changes);
        self.diagnostics.extend(other.diagnostics);
        self.fixed.extend(other.fixed);
        Ok(())
    }
}

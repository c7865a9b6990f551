//! Comments on the lines of a pull request.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::actions::PullRequest;
use crate::{GitHub, Key, Result, Side, patch};

/// More than this in one go is no help to a reviewer, and trips the limit on creating content.
const MAX_NOTES: usize = 30;

/// Something to say on a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// The file, from the repository's root.
    pub path: String,
    /// The side that has the line.
    pub side: Side,
    /// The line in `file`, from 1.
    pub line: u32,
    /// The text of the file that was reviewed, by which the line is found if a merge has moved it.
    pub file: Option<String>,
    /// What makes it the same note on a later push, wherever its line is then.
    pub identity: String,
    /// Markdown.
    pub body: String,
}

#[derive(Deserialize)]
struct ChangedFile {
    filename: String,
    previous_filename: Option<String>,
    patch: Option<String>,
}

impl Note {
    fn fingerprint(&self) -> String {
        let digest =
            ring::digest::digest(&ring::digest::SHA256, format!("{}\0{}", self.path, self.identity).as_bytes());
        digest.as_ref()[..8].iter().fold("note=".to_owned(), |text, byte| format!("{text}{byte:02x}"))
    }
}

impl GitHub {
    /// Posts as one review those `notes` that are new and whose lines are in the pull request's diff, the first ones
    /// if they are many. Tells for each whether it is on the pull request now.
    pub fn review(&self, pull_request: &PullRequest, key: &Key, notes: &[Note]) -> Result<Vec<bool>> {
        if notes.is_empty() {
            return Ok(Vec::new());
        }
        let path = |part: &str| format!("pulls/{}/{part}", pull_request.number);
        let posted = || -> Result<HashSet<String>> {
            Ok(self
                .own_comments(&path("comments"), key)?
                .iter()
                .filter_map(|comment| key.facts(comment))
                .map(str::to_owned)
                .collect())
        };
        let known = posted()?;
        let files: Vec<ChangedFile> = self.list(&path("files"))?;
        let mut fresh = HashSet::new();
        let mut comments = Vec::new();
        for note in notes {
            let fingerprint = note.fingerprint();
            if known.contains(&fingerprint) || fresh.contains(&fingerprint) || comments.len() == MAX_NOTES {
                continue;
            }
            let Some((file, line)) = files.iter().find_map(|file| Some((file, file.locate(note)?))) else { continue };
            let side = if note.side == Side::Left { "LEFT" } else { "RIGHT" };
            comments.push(json!({"path": file.filename, "line": line, "side": side, "body": key.marker(&fingerprint) + &note.body}));
            fresh.insert(fingerprint);
        }
        if !comments.is_empty() {
            let summary =
                "foresail found something on these lines. Its comment on the pull request has the whole diff.";
            let review =
                json!({"commit_id": pull_request.head, "event": "COMMENT", "body": summary, "comments": comments});
            let arrived = || Ok(posted()?.iter().any(|fingerprint| fresh.contains(fingerprint)).then_some(IgnoredAny));
            match self.create(&path("reviews"), &review, arrived) {
                // One line that GitHub doesn't take refuses them all.
                Err(error) if error.has_status(422) => fresh.clear(),
                result => _ = result?,
            }
        }
        Ok(notes
            .iter()
            .map(Note::fingerprint)
            .map(|fingerprint| known.contains(&fingerprint) || fresh.contains(&fingerprint))
            .collect())
    }
}

impl ChangedFile {
    fn locate(&self, note: &Note) -> Option<u32> {
        let name = self.previous_filename.as_ref().filter(|_| note.side == Side::Left).unwrap_or(&self.filename);
        patch::locate(self.patch.as_deref().filter(|_| *name == note.path)?, note.side, note.line, note.file.as_deref())
    }
}

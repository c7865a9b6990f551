//! Comments on the lines of a pull request.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use crate::Result;
use crate::api::{ChangedFile, LineComment, Thread};
use crate::client::Client;
use crate::marker::Key;
use crate::patch::{self, Place, Side};
use crate::pull_request::PullRequest;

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

impl Note {
    fn fingerprint(&self) -> String {
        let digest = Sha256::digest(format!("{}\0{}", self.path, self.identity));
        digest[..8].iter().fold("note=".to_owned(), |text, byte| format!("{text}{byte:02x}"))
    }

    /// Its line as the forge counts it, if the patch of `file` shows it.
    fn place_in(&self, file: &ChangedFile) -> Option<Place> {
        let path = file.previous_path.as_ref().filter(|_| self.side == Side::Left).unwrap_or(&file.path);
        patch::locate(file.patch.as_deref().filter(|_| *path == self.path)?, self.side, self.line, self.file.as_deref())
    }
}

impl Client {
    /// Posts those `notes` that are new and whose lines are in the pull request's diff, the first ones
    /// if they are many. Tells for each whether it is on the pull request now.
    pub fn place_notes(&self, pull_request: &PullRequest, key: &Key, notes: &[Note]) -> Result<Vec<bool>> {
        if notes.is_empty() {
            return Ok(Vec::new());
        }
        let posted = || -> Result<HashSet<String>> {
            let own = self.own_comments(pull_request.number, Thread::Lines, key)?;
            Ok(own.iter().filter_map(|comment| key.facts(&comment.body)).map(str::to_owned).collect())
        };
        let mut placed = posted()?;
        let files = self.api.changed_files(pull_request.number)?;
        let mut fresh = Vec::new();
        let mut comments = Vec::new();
        for note in notes {
            let fingerprint = note.fingerprint();
            if placed.contains(&fingerprint) || fresh.contains(&fingerprint) || comments.len() == MAX_NOTES {
                continue;
            }
            let Some((file, place)) = files.iter().find_map(|file| Some((file, note.place_in(file)?))) else {
                continue;
            };
            comments.push(LineComment { file, side: note.side, place, body: key.marker(&fingerprint) + &note.body });
            fresh.push(fingerprint);
        }
        if !comments.is_empty() {
            let has_arrived =
                |comment: &LineComment<'_>| Ok(posted()?.contains(key.facts(&comment.body).unwrap_or_default()));
            let taken = self.api.add_line_comments(pull_request, &comments, &has_arrived)?;
            placed.extend(fresh.into_iter().zip(taken).filter(|(_, is_taken)| *is_taken).map(|(note, _)| note));
        }
        Ok(notes.iter().map(|note| placed.contains(&note.fingerprint())).collect())
    }
}

//! Trying updates on the repository before any file is written.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use foresail_engine::Diagnostic;
use foresail_images::{Inventory, Update};
use foresail_tree::{EntryKind, Overlay, TreePath};

use super::inventory::{self, Reach};
use crate::Result;
use crate::checkout::{Checkout, State};
use crate::session::Session;

/// Updates that are proved to have their effect.
pub(super) struct Change {
    pub updates: Vec<Update>,
    /// The new text of each file, as on disk.
    pub files: BTreeMap<String, String>,
    /// The repository with them; none if there are none.
    pub after: Option<State>,
}

pub(super) struct Proof<'a> {
    pub session: &'a Session,
    pub checkout: &'a Checkout,
    pub state: &'a State,
}

impl Proof<'_> {
    /// Drops the updates that break something or don't have their effect, until all that are left are sound.
    pub(super) fn prove(&self, mut updates: Vec<Update>, inventory: &mut Inventory) -> Result<Change> {
        loop {
            let files = self.edit(&mut updates, &mut inventory.diagnostics);
            if files.is_empty() {
                return Ok(Change { updates, files, after: None });
            }
            let (after, found) = self.resolve(&files)?;
            let culprit = inventory.loss_in(&found).map(|loss| self.culprit(&updates, inventory, loss)).transpose()?;
            let fault = |update: &Update| match &culprit {
                Some((culprit, loss)) => (update.image.origin == culprit.image.origin).then(|| loss.clone()),
                None => update.fault_in(&found),
            };
            let count = updates.len();
            updates.retain(|update| {
                let refusal = fault(update).map(|reason| update.refusal(&reason));
                refusal.map(|refusal| inventory.diagnostics.push(refusal)).is_none()
            });
            if updates.len() == count {
                return Ok(Change { updates, files, after: Some(after) });
            }
        }
    }

    /// All of `updates` together cause `loss`. Finds by halving the first that causes one, with those before it.
    fn culprit(&self, updates: &[Update], before: &Inventory, mut loss: String) -> Result<(Update, String)> {
        let mut sound = 0;
        let mut broken = updates.len();
        while broken - sound > 1 {
            let middle = sound.midpoint(broken);
            let (_, found) = self.resolve(&self.edit(&mut updates[..middle].to_vec(), &mut Vec::new()))?;
            match before.loss_in(&found) {
                Some(earlier) => {
                    broken = middle;
                    loss = earlier;
                }
                None => sound = middle,
            }
        }
        Ok((updates[sound].clone(), loss))
    }

    fn edit(&self, updates: &mut Vec<Update>, problems: &mut Vec<Diagnostic>) -> BTreeMap<String, String> {
        let tree = self.state.repository.tree();
        // From the disk, where line ends may differ from git's.
        let read = |name: &str| {
            let path = TreePath::new(name)
                .ok()
                .filter(|path| path.as_str() == name && tree.kind(path) == Ok(Some(EntryKind::File)))?;
            fs::read_to_string(self.checkout.root.join(path.as_str())).ok()
        };
        foresail_images::apply(updates, read, problems)
    }

    fn resolve(&self, files: &BTreeMap<String, String>) -> Result<(State, Inventory)> {
        let tree = self.state.repository.tree();
        let mut edited = Overlay::new(tree.clone());
        for (name, text) in files {
            let path = TreePath::new(name)?;
            let has_carriage_returns = tree.read(&path)?.contains(&b'\r');
            let text = if has_carriage_returns { text.clone() } else { text.replace("\r\n", "\n") };
            edited.replace(path, text.into_bytes());
        }
        let after = self.checkout.edited(self.state, Arc::new(edited)).configured()?;
        let (found, _) = inventory::collect(self.session, &after, Reach::Everything)?;
        Ok((after, found))
    }
}

//! A repository on this machine.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use foresail_engine::Engine;
use foresail_tree::TreePath;

use crate::Result;
use crate::checkout::{Checkout, State};
use crate::config::Config;
use crate::session::{Needs, Session};
use crate::settings::Settings;

/// A repository on this machine, under the caller's settings.
pub struct Workspace {
    pub(crate) settings: Settings,
    pub(crate) checkout: Checkout,
    /// Freeing an engine's caches takes a while, so that waits for the next call, which a command never makes.
    last_engine: Mutex<Option<Engine>>,
}

impl Workspace {
    /// Finds the repository's root and its git. No file of it is read yet.
    pub fn open(settings: Settings) -> Result<Self> {
        let checkout = Checkout::open(settings.root.as_deref())?;
        Ok(Self { settings, checkout, last_engine: Mutex::default() })
    }

    /// What it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Where a folder is in the repository: from the current folder if it is there, else from the root.
    pub fn locate(&self, folder: &Path) -> Result<TreePath> {
        self.checkout.locate(folder)
    }

    /// `trusted` is the configuration whose guards hold: for a diff, that of the base.
    pub(crate) fn session(&self, trusted: &Config, needs: Needs) -> Result<Session> {
        let session = Session::start(self.settings.clone(), Some(&self.checkout), trusted, needs)?;
        *self.last_engine.lock().unwrap_or_else(PoisonError::into_inner) = Some(session.engine.clone());
        Ok(session)
    }

    pub(crate) fn on_work_tree(&self, needs: Needs) -> Result<(Session, State)> {
        let state = self.checkout.work_state()?;
        Ok((self.session(&state.config, needs)?, state))
    }
}

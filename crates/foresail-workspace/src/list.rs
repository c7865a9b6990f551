//! What there is, as far as that shows with no chart read.

use foresail_engine::{ChartSummary, Redacted, Status};
use foresail_flux::{Kind, Kustomization, Object, ObjectKey};
use foresail_yaml::{Maskable, Node};

use crate::Result;
use crate::session::Needs;
use crate::summary::Summary;
use crate::workspace::Workspace;

/// The result of [`Workspace::list`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The clusters' entry folders, sorted.
    pub clusters: Vec<String>,
    /// Each cluster's Kustomizations, then its releases.
    pub items: Vec<Item>,
    /// The problems.
    pub summary: Summary,
}

/// A Kustomization, a `ResourceSet` or a release.
#[derive(Debug)]
#[non_exhaustive]
pub struct Item {
    /// Its cluster's entry folder.
    pub cluster: String,
    /// Its kind, namespace and name.
    pub key: Redacted<ObjectKey>,
    /// What applies it; none for the root.
    pub owner: Option<Redacted<ObjectKey>>,
    /// How far it got.
    pub status: Status,
    /// What it applies.
    pub subject: Subject,
    object: Redacted<Node>,
}

/// What an [`Item`] applies.
#[derive(Debug)]
pub enum Subject {
    /// A folder of its source. It is empty for a `ResourceSet`.
    Path(String),
    /// A chart, as it is asked for.
    Chart {
        /// Its name and version.
        chart: Box<ChartSummary>,
        /// Helm's name for the release.
        release_name: Maskable,
        /// `.Release.Namespace`.
        target_namespace: Maskable,
    },
}

impl Item {
    /// What its `dependsOn` names.
    pub fn depends_on(&self) -> impl Iterator<Item = ObjectKey> {
        Object(&self.object).depends_on().into_iter().map(|dependency| dependency.key)
    }

    /// Whether git has it suspended.
    pub fn is_suspended(&self) -> bool {
        Object(&self.object).is_suspended()
    }

    /// What keeps it from being applied: `failed`, `skipped` or `suspended`.
    pub fn obstacle(&self) -> Option<&'static str> {
        self.status.reason().map(|_| self.status.as_str()).or(self.is_suspended().then_some("suspended"))
    }
}

impl Workspace {
    /// Lists clusters, Kustomizations and releases. No chart is downloaded.
    pub fn list(&self) -> Result<Listing> {
        let (session, state) = self.on_work_tree(Needs::default())?;
        let mut listing = Listing { clusters: Vec::new(), items: Vec::new(), summary: Summary::new(&state.repository) };
        session.each_cluster(&state, |cluster| {
            let name = cluster.entry().to_string();
            let gate = cluster.gate();
            for built in cluster.kustomizations().filter(|built| session.wants(&built.key.id)) {
                let object = gate.node(&built.object);
                listing.items.push(Item {
                    cluster: name.clone(),
                    key: gate.key(&built.key),
                    owner: built.owner.as_ref().map(|owner| gate.key(owner)),
                    status: built.status.clone(),
                    subject: Subject::Path(Kustomization(&object).path_node().as_str().unwrap_or_default().to_owned()),
                    object,
                });
            }
            for release in cluster.planned().filter(|release| session.wants(&release.id)) {
                listing.summary.add_release(&release.status, release.diagnostics);
                listing.items.push(Item {
                    cluster: name.clone(),
                    key: gate.key(&ObjectKey::new(Kind::HelmRelease, release.id)),
                    owner: Some(gate.key(&release.owner)),
                    status: release.status,
                    subject: Subject::Chart {
                        chart: Box::new(release.chart),
                        release_name: release.release_name,
                        target_namespace: release.target_namespace,
                    },
                    object: gate.node(&release.object),
                });
            }
            session.summarise(cluster, &mut listing.summary);
            listing.clusters.push(name);
            Ok(())
        })?;
        Ok(listing)
    }
}

//! One run. `reconcile` has its outline:
//!
//! 1. **Observe**: read the ledger and Helm's records (`observe`), walk git (`walk`), and sum that up (`survey`).
//! 2. Bring the ledger up to date with git (`bookkeeping`).
//! 3. Give each release and Kustomization its turn (`turns`), on a thread of its own, once what it waits for is ready.
//! 4. **Plan** what to prune, and **execute** that (`pruning`).

mod admission;
mod bookkeeping;
mod events;
mod handovers;
mod kustomization_turn;
mod moves;
mod observe;
mod order;
mod pass;
mod pruning;
mod reconcile;
mod redactor;
mod release_turn;
mod results;
mod schedule;
mod subject;
mod survey;
mod turn;
mod turns;
mod walk;

pub use reconcile::reconcile;
pub use subject::Subject;

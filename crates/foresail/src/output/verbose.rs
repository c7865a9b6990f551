//! `-v`: the events of foresail's own crates, as lines on standard error.

use foresail_engine::Gate;
use foresail_workspace::text::one_line;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use super::{Level, tell};

pub(crate) fn turn_on() {
    // It fails only if there is a subscriber already.
    let _ = tracing::subscriber::set_global_default(Lines);
}

struct Lines;

impl Subscriber for Lines {
    /// Other crates log what they send and receive, and know nothing of our secrets.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("foresail")
    }

    /// Which names are secret is known only to a cluster's own gate, so whoever names an object has masked it already.
    fn event(&self, event: &Event<'_>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| message += &format!("{value:?}"));
        let message = one_line(&Gate::default().text(&message));
        tell(Level::Debug, &message, &format!("debug: {message}"));
    }

    // No span is enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

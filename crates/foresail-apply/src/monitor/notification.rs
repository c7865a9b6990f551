//! The body of a notification.

use serde::Serialize;
use serde_json::json;

use super::news::Event;
use super::summary::Identity;

/// Slack cuts a text at 40,000 characters, and nobody reads a tenth of that.
const MAX_LINES: usize = 20;
const MAX_LINE_LENGTH: usize = 500;
const SHORT_COMMIT: usize = 7;

/// The form of a notification.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Each event as an object, for a program.
    Json,
    /// The text alone, as Slack's incoming webhooks take it.
    Slack,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    installation: &'a str,
    cluster: &'a str,
    commit: &'a str,
    text: &'a str,
    events: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    event: &'static str,
    kind: &'static str,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    message: &'a str,
}

impl Format {
    pub(super) fn suiting(url: &reqwest::Url) -> Self {
        if matches!(url.host_str(), Some("hooks.slack.com" | "hooks.slack-gov.com")) { Self::Slack } else { Self::Json }
    }
}

pub(super) fn body(format: Format, identity: &Identity, commit: &str, events: &[Event]) -> String {
    let text = text(identity, commit, events);
    let document = match format {
        Format::Json => json!(Document {
            schema: 1,
            installation: &identity.installation,
            cluster: &identity.entry,
            commit,
            text: &text,
            events: events.iter().map(entry).collect(),
        }),
        // Slack reads `<…>` as a link or a mention, even with its markup off.
        Format::Slack => {
            json!({"text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), "mrkdwn": false})
        }
    };
    document.to_string()
}

fn entry<'a>(event: &'a Event) -> Entry<'a> {
    Entry {
        event: event.change.as_str(),
        kind: event.key.map_or("Run", |key| key.kind.as_str()),
        namespace: event.key.map(|key| key.id.namespace.as_str()),
        name: event.key.map(|key| key.id.name.as_str()),
        message: &event.message,
    }
}

fn text(identity: &Identity, commit: &str, events: &[Event]) -> String {
    let cluster = if identity.entry.is_empty() { &identity.installation } else { &identity.entry };
    let at = commit.get(..SHORT_COMMIT).map(|commit| format!(" at {commit}")).unwrap_or_default();
    let mut lines = vec![format!("foresail, {cluster}{at}:")];
    for event in events.iter().take(MAX_LINES) {
        let subject = event.key.map_or_else(|| "the run".to_owned(), ToString::to_string);
        let message = event.message.split_whitespace().collect::<Vec<_>>().join(" ");
        let detail = if message.is_empty() { message } else { format!(": {message}") };
        lines.push(format!("{}: {subject}{detail}", event.change.as_str()).chars().take(MAX_LINE_LENGTH).collect());
    }
    if events.len() > MAX_LINES {
        lines.push(format!("and {} more; see `foresail status`", events.len() - MAX_LINES));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::super::news::Change;
    use super::*;

    #[test]
    fn a_message_stays_one_line_of_text_in_slack() {
        let identity = Identity { installation: "a/b".into(), entry: "prod".into(), shard: None, only: String::new() };
        let event = Event { change: Change::Failed, key: None, message: "<!channel> &\nrecovered: x".into() };
        let body: serde_json::Value =
            serde_json::from_str(&body(Format::Slack, &identity, "4be91c0ff", &[event])).unwrap();
        assert_eq!(body["text"], "foresail, prod at 4be91c0:\nfailed: the run: &lt;!channel&gt; &amp; recovered: x");
        assert_eq!(Format::suiting(&"https://hooks.slack.com/services/a".parse().unwrap()), Format::Slack);
    }
}

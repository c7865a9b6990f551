//! Comments on lines as one review, which GitHub and Gitea take in the same form.

use serde_json::{Value, json};

use crate::Result;
use crate::api::{LineComment, REVIEW_SUMMARY};
use crate::pull_request::PullRequest;
use crate::rest::Rest;

/// `placed` gives a comment with its line, for which each forge has its own fields.
pub(crate) fn post(
    rest: &Rest,
    pull_request: &PullRequest,
    comments: &[LineComment<'_>],
    placed: impl Fn(&LineComment<'_>) -> Value,
    has_arrived: &dyn Fn(&LineComment<'_>) -> Result<bool>,
) -> Result<()> {
    let listed: Vec<Value> = comments.iter().map(placed).collect();
    let review =
        json!({"commit_id": pull_request.head, "event": "COMMENT", "body": REVIEW_SUMMARY, "comments": listed});
    let path = format!("pulls/{}/reviews", pull_request.number);
    rest.post_once(&path, &review, &|| comments.first().map_or(Ok(false), has_arrived))
}

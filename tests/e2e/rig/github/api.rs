//! What each request does. Commits, trees and patches are git's own.

use base64::Engine;
use serde_json::{Value, json};

use super::openapi::Operation;
use super::{Comment, LOGIN, Pull, REPOSITORY, State, refusal};
use crate::rig::git::plumbing;
use crate::rig::server::{Request, Response};

const MAX_BODY: usize = 65_536;

const TEMPLATES: [&str; 14] = [
    "issues/comments/{comment_id}",
    "issues/{issue_number}/comments",
    "pulls",
    "pulls/{pull_number}",
    "pulls/{pull_number}/comments",
    "pulls/{pull_number}/files",
    "pulls/{pull_number}/reviews",
    "git/blobs",
    "git/trees",
    "git/commits",
    "git/commits/{commit_sha}",
    "git/refs",
    "git/ref/{ref}",
    "git/refs/{ref}",
];

type Answer = Result<(u16, Value), Response>;

impl State {
    pub(super) fn rest(&mut self, request: &Request, path: &str) -> Response {
        let fits = |template: &&'static str| -> Option<(&'static str, &str)> {
            let Some((before, rest)) = template.split_once('{') else {
                return (*template == path).then_some((*template, ""));
            };
            let argument = path.strip_prefix(before)?.strip_suffix(rest.split_once('}')?.1)?;
            (rest == "ref}" || !argument.contains('/')).then_some((*template, argument))
        };
        let (template, argument) = TEMPLATES.iter().find_map(fits).unwrap_or_else(|| panic!("no route for {path}"));
        let operation = Operation::find(&request.method, &format!("/repos/{{owner}}/{{repo}}/{template}"));
        let query: Vec<(String, String)> = url::form_urlencoded::parse(request.query.as_bytes()).into_owned().collect();
        let body = if request.body.is_empty() { Value::Null } else { serde_json::from_slice(&request.body).unwrap() };
        operation.check_request(&query, &body);
        if text(&body["body"]).len() > MAX_BODY {
            return refusal(422, "Body is too long (maximum is 65536 characters)");
        }
        let parameter = |name: &str| query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let answer = match template.starts_with("git/") {
            true => self.git_data(&request.method, template, argument, &body),
            false => self.discussion(
                &request.method,
                template,
                argument.parse().unwrap_or_default(),
                &body,
                parameter("head"),
            ),
        };
        let (status, mut fields) = match answer {
            Ok(answer) => answer,
            Err(refusal) => return refusal,
        };
        let mut link = None;
        if let Value::Array(items) = &mut fields {
            let number = |name, default| parameter(name).map_or(default, |value| value.parse().unwrap());
            let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
            let host = request.header("host").unwrap();
            link = (items.len() > size * page)
                .then(|| format!("<http://{host}{}?per_page={size}&page={}>; rel=\"next\"", request.path, page + 1));
            *items = items.drain(..).skip(size * (page - 1)).take(size).collect();
        }
        let response = Response { status, ..Response::ok(operation.reply(status, fields).to_string()) };
        link.into_iter().fold(response, |response, link| response.header("link", link))
    }

    fn discussion(&mut self, method: &str, template: &str, number: usize, body: &Value, head: Option<&str>) -> Answer {
        let comment = |(at, comment): (usize, &Comment)| json!({"id": at + 1, "body": comment.body, "user": {"login": comment.author}});
        let own = |body: &Value, place: String| Comment {
            author: LOGIN.to_owned(),
            body: text(&body["body"]).to_owned(),
            place,
        };
        Ok(match (method, template) {
            ("GET", "issues/{issue_number}/comments") => (200, self.comments.iter().enumerate().map(comment).collect()),
            ("POST", "issues/{issue_number}/comments") => {
                self.comments.push(own(body, String::new()));
                (201, comment(self.comments.iter().enumerate().next_back().unwrap()))
            }
            ("PATCH", "issues/comments/{comment_id}") => {
                text(&body["body"]).clone_into(&mut self.comments[number - 1].body);
                (200, comment((number - 1, &self.comments[number - 1])))
            }
            ("GET", "pulls") => {
                let label =
                    |pull: &Pull| format!("{}:{}", pull.head_repository.split('/').next().unwrap(), pull.branch);
                let numbers = (1..=self.pulls.len())
                    .filter(|number| head.is_none_or(|head| label(&self.pulls[number - 1]) == head));
                (200, numbers.map(|number| self.pull(number)).collect())
            }
            ("POST", "pulls") => {
                let [branch, title, body] = ["head", "title", "body"].map(|field| text(&body[field]).to_owned());
                if self.pulls.iter().any(|pull| pull.branch == branch) {
                    return Err(refusal(422, "A pull request already exists"));
                }
                self.pulls.push(Pull {
                    head_repository: REPOSITORY.to_owned(),
                    branch,
                    title,
                    body,
                    labels: Vec::new(),
                });
                (201, self.pull(self.pulls.len()))
            }
            ("GET", "pulls/{pull_number}") => (200, self.pull(number)),
            ("PATCH", "pulls/{pull_number}") => {
                let pull = &mut self.pulls[number - 1];
                [pull.title, pull.body] = ["title", "body"].map(|field| text(&body[field]).to_owned());
                (200, self.pull(number))
            }
            ("GET", "pulls/{pull_number}/comments") => {
                (200, self.review_comments.iter().enumerate().map(comment).collect())
            }
            ("GET", "pulls/{pull_number}/files") => (
                200,
                self.patches(number)
                    .into_iter()
                    .map(|(name, patch)| json!({"filename": name, "patch": patch}))
                    .collect(),
            ),
            ("POST", "pulls/{pull_number}/reviews") => {
                assert_eq!(
                    (&body["event"], &body["commit_id"]),
                    (&json!("COMMENT"), &self.pull(number)["head"]["sha"])
                );
                assert!(!text(&body["body"]).is_empty(), "a review with no body stays pending");
                let (patches, comments) = (self.patches(number), body["comments"].as_array().unwrap());
                let is_placed = |comment: &Value| {
                    patches.iter().any(|(name, patch)| comment["path"] == *name && is_in_hunk(patch, comment))
                };
                if !comments.iter().all(is_placed) {
                    return Err(refusal(422, "Line could not be resolved"));
                }
                let place = |comment: &Value| {
                    format!("{}:{} {}", text(&comment["path"]), comment["line"], text(&comment["side"]))
                };
                self.review_comments.extend(comments.iter().map(|comment| own(comment, place(comment))));
                (200, json!({"state": "COMMENTED"}))
            }
            _ => panic!("the stand-in lacks {method} {template}"),
        })
    }

    fn git_data(&self, method: &str, template: &str, argument: &str, body: &Value) -> Answer {
        let reference = |name: &str| {
            Ok(
                json!({"ref": name, "object": {"sha": self.git(&["rev-parse", "--verify", name], b"").map_err(|_| refusal(404, "Not Found"))?}}),
            )
        };
        Ok(match (method, template) {
            ("POST", "git/blobs") => {
                assert_eq!(body["encoding"], "base64");
                let content = base64::engine::general_purpose::STANDARD.decode(text(&body["content"])).unwrap();
                (201, json!({"sha": self.git(&["hash-object", "-w", "--stdin"], &content)?}))
            }
            ("POST", "git/trees") => {
                self.git(&["read-tree", text(&body["base_tree"])], b"")?;
                for entry in body["tree"].as_array().unwrap() {
                    let [mode, sha, path] = ["mode", "sha", "path"].map(|field| text(&entry[field]));
                    self.git(&["update-index", "--add", "--cacheinfo", mode, sha, path], b"")?;
                }
                (201, json!({"sha": self.git(&["write-tree"], b"")?}))
            }
            ("POST", "git/commits") => {
                let arguments = ["commit-tree", text(&body["tree"]), "-p", text(&body["parents"][0])];
                (201, json!({"sha": self.git(&arguments, text(&body["message"]).as_bytes())?}))
            }
            ("GET", "git/commits/{commit_sha}") => {
                let show = |format: &str| self.git(&["show", "-s", &format!("--format={format}"), argument], b"");
                (200, json!({"sha": argument, "tree": {"sha": show("%T")?}, "message": show("%B")?}))
            }
            ("GET", "git/ref/{ref}") => (200, reference(&format!("refs/{argument}"))?),
            ("POST", "git/refs") => {
                // The empty old value says that there must be none.
                self.git(&["update-ref", text(&body["ref"]), text(&body["sha"]), ""], b"")?;
                (201, reference(text(&body["ref"]))?)
            }
            ("PATCH", "git/refs/{ref}") => {
                let name = format!("refs/{argument}");
                if body["force"] != true {
                    self.git(&["merge-base", "--is-ancestor", &name, text(&body["sha"])], b"")?;
                }
                self.git(&["update-ref", &name, text(&body["sha"])], b"")?;
                (200, reference(&name)?)
            }
            _ => panic!("the stand-in lacks {method} {template}"),
        })
    }

    fn pull(&self, number: usize) -> Value {
        let pull = &self.pulls[number - 1];
        let sha = self.git(&["rev-parse", &pull.branch], b"").ok().unwrap();
        let head = json!({"ref": pull.branch, "sha": sha, "repo": {"full_name": pull.head_repository}});
        let labels: Vec<Value> = pull
            .labels
            .iter()
            .map(|name| json!({"name": name, "node_id": "", "url": "", "description": "", "color": ""}))
            .collect();
        json!({"number": number, "labels": labels, "title": pull.title, "body": pull.body, "head": head, "html_url": format!("https://github.example/{REPOSITORY}/pull/{number}")})
    }

    /// Each file that the pull request changes since it left `main`, with its hunks.
    fn patches(&self, number: usize) -> Vec<(String, String)> {
        let range = format!("main...{}", self.pulls[number - 1].branch);
        let diff = |more: &[&str]| self.git(&[&["diff", "--no-renames", &range], more].concat(), b"").ok().unwrap();
        let patch = |name: &str| {
            diff(&["--", name]).split_once("\n@@").map(|(_, hunks)| format!("@@{hunks}")).unwrap_or_default()
        };
        diff(&["--name-only"]).lines().map(|name| (name.to_owned(), patch(name))).collect()
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<String, Response> {
        let output = plumbing(&self.git, arguments, input).map_err(|message| refusal(422, &message))?;
        Ok(output.trim_end_matches('\n').to_owned())
    }
}

fn is_in_hunk(patch: &str, comment: &Value) -> bool {
    let sign = if comment["side"] == "LEFT" { '-' } else { '+' };
    let ranges = patch
        .lines()
        .filter_map(|line| line.strip_prefix("@@ ")?.split(' ').find_map(|range| range.strip_prefix(sign)));
    ranges.map(|range| range.split_once(',').unwrap_or((range, "1"))).any(|(start, length)| {
        let (start, length): (u64, u64) = (start.parse().unwrap(), length.parse().unwrap());
        (start..start + length).contains(&comment["line"].as_u64().unwrap())
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

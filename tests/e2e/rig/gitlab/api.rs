//! What each request does. Commits and patches are git's own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::{LOGIN, MergeRequest, State};
use crate::rig::git::plumbing;
use crate::rig::github::{Comment, refusal};
use crate::rig::server::Response;

impl State {
    pub(super) fn carry_out<'a>(
        &mut self,
        operation: &str,
        arguments: &[String],
        parameter: &dyn Fn(&str) -> Option<&'a str>,
        body: &Value,
    ) -> Result<Value, Response> {
        assert!(arguments.first().is_none_or(|project| project == "7"), "{arguments:?}");
        let number = || arguments[1].parse::<usize>().unwrap();
        Ok(match operation.replace("projects/{id}/", "").as_str() {
            "GET user" => json!({"username": LOGIN}),
            "GET merge_requests" => {
                let is_wanted =
                    |number: &usize| Some(&*self.merge_requests[number - 1].branch) == parameter("source_branch");
                (1..=self.merge_requests.len()).filter(is_wanted).map(|number| self.merge_request(number)).collect()
            }
            "POST merge_requests" => {
                let description = self.obey(&body["description"]);
                self.merge_requests.push(MergeRequest {
                    branch: text(&body["source_branch"]).into(),
                    description,
                    ..Default::default()
                });
                self.merge_request(self.merge_requests.len())
            }
            "PUT merge_requests/{merge_request_iid}" => {
                self.merge_requests[number() - 1].description = self.obey(&body["description"]);
                self.merge_request(number())
            }
            "GET merge_requests/{merge_request_iid}" => {
                let mut request = self.merge_request(number());
                request["diff_refs"] = self.diff_refs(number());
                request
            }
            "GET merge_requests/{merge_request_iid}/diffs" => {
                let diff = |path: &str| json!({"old_path": path, "new_path": path, "diff": self.patch(number(), path)});
                self.diff(number(), &["--name-only"]).lines().map(diff).collect()
            }
            "GET merge_requests/{noteable_id}/notes" => {
                let mut notes: Vec<Value> = (1..=self.notes.len()).map(|id| self.note(id)).collect();
                if parameter("sort") != Some("asc") {
                    notes.reverse();
                }
                notes.into()
            }
            "POST merge_requests/{noteable_id}/notes" => self.add_note(body, String::new()),
            "PUT merge_requests/{noteable_id}/notes/{note_id}" => {
                let id: usize = arguments[2].parse().unwrap();
                self.notes[id - 1].body = self.obey(&body["body"]);
                self.note(id)
            }
            "POST merge_requests/{noteable_id}/discussions" => {
                let place =
                    self.place(number(), &body["position"]).ok_or_else(|| refusal(400, "line_code can't be blank"))?;
                json!({"id": self.add_note(body, place)["id"].to_string()})
            }
            "GET repository/branches/{branch}" => {
                let show =
                    |format: &str| self.git(&["show", "-s", &format!("--format={format}"), &arguments[1], "--"], b"");
                let id = show("%H").map_err(|_| refusal(404, "404 Branch Not Found"))?;
                json!({"commit": {"id": id, "message": show("%B")? + "\n", "parent_ids": [show("%P")?]}})
            }
            "GET repository/files/{file_path}" => {
                let object = format!("{}:{}", parameter("ref").unwrap(), arguments[1]);
                json!({"content": BASE64.encode(plumbing(&self.git, &["show", &object], b"").unwrap())})
            }
            "POST repository/commits" => json!({"id": self.commit(body)?}),
            other => panic!("the stand-in lacks {other}"),
        })
    }

    /// What is left of a text once its quick actions are carried out.
    fn obey(&mut self, written: &Value) -> String {
        let written = text(written).replace('\r', "");
        assert!(written.chars().count() <= 1_000_000);
        let (actions, rest): (Vec<&str>, Vec<&str>) = written.lines().partition(|line| line.starts_with('/'));
        self.quick_actions.extend(actions.into_iter().map(str::to_owned));
        rest.join("\n")
    }

    fn add_note(&mut self, request: &Value, place: String) -> Value {
        let body = self.obey(&request["body"]);
        self.notes.push(Comment { author: LOGIN.to_owned(), body, place });
        self.note(self.notes.len())
    }

    fn note(&self, id: usize) -> Value {
        let Comment { author, body, place } = &self.notes[id - 1];
        let mut note = json!({"id": id, "body": body, "author": {"username": author}});
        if !place.is_empty() {
            note["type"] = "DiffNote".into();
        }
        note
    }

    fn merge_request(&self, number: usize) -> Value {
        let request = &self.merge_requests[number - 1];
        json!({
            "iid": number,
            "sha": self.diff_refs(number)["head_sha"],
            "labels": request.labels,
            "web_url": format!("https://gitlab.example/-/merge_requests/{number}"),
            "source_project_id": if request.is_from_fork { 8 } else { 7 },
            "target_project_id": 7,
        })
    }

    fn diff_refs(&self, number: usize) -> Value {
        let branch = &self.merge_requests[number - 1].branch;
        let git = |arguments: &[&str]| self.git(arguments, b"").unwrap_or_default();
        json!({"base_sha": git(&["merge-base", "main", branch]), "start_sha": git(&["rev-parse", "main"]), "head_sha": git(&["rev-parse", branch])})
    }

    fn diff(&self, number: usize, more: &[&str]) -> String {
        let range = format!("main...{}", self.merge_requests[number - 1].branch);
        self.git(&[&["diff", "--no-renames", &range], more].concat(), b"").ok().unwrap()
    }

    fn patch(&self, number: usize, path: &str) -> String {
        self.diff(number, &["--", path]).split_once("\n@@").map(|(_, hunks)| format!("@@{hunks}")).unwrap_or_default()
    }

    /// An added line is named by its new number alone, a removed one by its old, and any other by both.
    fn place(&self, number: usize, position: &Value) -> Option<String> {
        let refs = self.diff_refs(number);
        assert!(refs.as_object().unwrap().iter().all(|(name, commit)| position[name] == *commit), "{position}");
        let path = text(&position["new_path"]);
        let wanted = ["old_line", "new_line"].map(|side| position[side].as_u64());
        let mut next = [0, 0];
        for line in self.patch(number, path).lines() {
            if let Some(ranges) = line.strip_prefix("@@ ") {
                next = [0, 1]
                    .map(|side| ranges.split(' ').nth(side).unwrap()[1..].split(',').next().unwrap().parse().unwrap());
                continue;
            }
            let has = [[' ', '-'], [' ', '+']].map(|signs| line.starts_with(signs));
            if [0, 1].map(|side| has[side].then_some(next[side])) == wanted {
                let [old, new] = wanted.map(|line| line.map(|line| line.to_string()).unwrap_or_default());
                return Some(format!("{path} -{old} +{new}"));
            }
            next = [0, 1].map(|side| next[side] + u64::from(has[side]));
        }
        None
    }

    fn commit(&self, request: &Value) -> Result<String, Response> {
        let [branch, start, message] = ["branch", "start_sha", "commit_message"].map(|field| text(&request[field]));
        if request["force"] != true && self.git(&["rev-parse", "--verify", branch], b"").is_ok() {
            return Err(refusal(400, "A branch with this name already exists"));
        }
        self.git(&["read-tree", start], b"")?;
        for action in request["actions"].as_array().unwrap() {
            assert_eq!([&action["action"], &action["encoding"]], ["update", "base64"]);
            let blob =
                self.git(&["hash-object", "-w", "--stdin"], &BASE64.decode(text(&action["content"])).unwrap())?;
            self.git(&["update-index", "--cacheinfo", "100644", &blob, text(&action["file_path"])], b"")?;
        }
        let commit = self.git(&["commit-tree", &self.git(&["write-tree"], b"")?, "-p", start], message.as_bytes())?;
        self.git(&["update-ref", &format!("refs/heads/{branch}"), &commit], b"").map(|_| commit)
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<String, Response> {
        let output = plumbing(&self.git, arguments, input).map_err(|message| refusal(400, &message))?;
        Ok(output.trim_end_matches('\n').to_owned())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

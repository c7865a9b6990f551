//! Telling that two git addresses name one repository.

use crate::Repository;

impl Repository {
    /// Its address as `host/path`: alike for every spelling, and without credentials. Clusters store it.
    pub fn identity(&self) -> Option<String> {
        self.origin_url().map(normalised)
    }
}

/// Whether `a` and `b` differ only in spelling: scheme, user, port, case, scp form, `.git`.
pub(super) fn same_repository(a: &str, b: &str) -> bool {
    normalised(a) == normalised(b)
}

fn normalised(address: &str) -> String {
    let address = address.trim().to_lowercase();
    let address = address.split('?').next().unwrap_or_default().trim_end_matches('/').trim_end_matches(".git");
    let (authority, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => address.split_once(':').unwrap_or(("", address)),
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    // Servers on one machine are told apart by their ports alone.
    let is_loopback = ["localhost", "127.", "[::1]"].iter().any(|start| host.starts_with(start));
    let host = if is_loopback { host } else { host.split(':').next().unwrap_or_default() };
    let host = ["ssh.", "altssh.", "www."].iter().find_map(|alias| host.strip_prefix(alias)).unwrap_or(host);
    // Azure DevOps has `v3/` in its ssh paths and `_git/` in its https ones, where Bitbucket Server has `scm/`.
    let path = path.trim_start_matches('/');
    let path = ["v3/", "scm/"].iter().find_map(|start| path.strip_prefix(start)).unwrap_or(path);
    format!("{host}/{}", path.replace("/_git/", "/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_agree() {
        let spellings = [
            "git@git.example.com:Team/fleet.git",
            "ssh://git@git.example.com:2222/team/fleet",
            "https://user:token@git.example.com/team/fleet.git/",
            "ssh://git@ssh.git.example.com/v3/team/fleet",
            "https://git.example.com/team/_git/fleet",
        ];
        for spelling in spellings {
            assert!(same_repository(spelling, "https://git.example.com/team/fleet"), "{spelling}");
        }
        assert!(same_repository("file:///srv/fleet.git", "/srv/fleet"));
    }

    #[test]
    fn the_stored_form_keeps_the_path_and_no_credential() {
        assert_eq!(normalised("https://me:p@ss@Git.example/a@b.git?token=c"), "git.example/a@b");
        assert_eq!(normalised("https://git.example/a@b"), "git.example/a@b");
    }

    #[test]
    fn other_repositories_differ() {
        assert!(!same_repository("https://git.example.com/team/fleet", "https://git.example.com/team/fleet-2"));
        assert!(!same_repository("https://git.example.com/team/fleet", "https://git.example.org/team/fleet"));
        assert!(!same_repository("http://127.0.0.1:1/fleet", "http://127.0.0.1:2/fleet"));
    }
}

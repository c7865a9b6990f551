use std::collections::HashMap;
use std::sync::Arc;

use foresail_flux::fetch::{Access, FetchError};
use foresail_tree::TreePath;

use super::Remotes;
use super::address::Address;
use super::refs::Target;
use super::server::Server;
use crate::git::commit_tree::{CommitTree, Submodules};
use crate::git::error::explain;
use crate::git::repository::Commit;
use crate::git::store::Store;
use crate::{Result, failed};

/// At all depths together, so this also bounds the recursion.
const MAX_SUBMODULES: usize = 100;

impl Remotes {
    /// Fetches the submodules of `commit`, which is at `folder`, and theirs.
    pub(super) fn add_submodules(
        &self,
        server: &Server<'_>,
        commit: &Commit,
        folder: &TreePath,
        stores: &mut HashMap<TreePath, Arc<Store>>,
    ) -> Result<()> {
        let tree =
            CommitTree::new(commit.store.clone(), commit.tree, Submodules::Fetched(HashMap::new()), String::new());
        for (path, url) in declared(&tree)? {
            let Some(pinned) = tree.submodule_commit(&path) else { continue };
            if stores.len() >= MAX_SUBMODULES {
                return Err(failed(format!("there are more than the limit of {MAX_SUBMODULES} submodules")));
            }
            let path = folder.append(&path);
            let in_submodule = |error: FetchError| error.within(&format!("submodule `{path}`"));
            let url = relative_to(&server.address.text, &url);
            let address = Address::parse(&server.context.options.policy, &url).map_err(in_submodule)?;
            let access = if address.host() == server.address.host() { server.access } else { &Access::default() };
            let inner = Server { context: server.context, address: &address, access, token: None };
            let commit = self.commit(&inner, &Target::commit(pinned)).map_err(in_submodule)?;
            stores.insert(path.clone(), commit.store.clone());
            self.add_submodules(&inner, &commit, &path, stores)?;
        }
        Ok(())
    }
}

/// The paths and addresses in `.gitmodules`.
fn declared(tree: &CommitTree) -> Result<Vec<(TreePath, String)>> {
    let file = tree.modules_file().map_err(|error| failed(format!(".gitmodules: {}", explain(&error))))?;
    let Some(file) = file else { return Ok(Vec::new()) };
    let modules = file.names().filter_map(|name| {
        let url = file.config().string_by("submodule", Some(name), "url")?.to_string();
        Some((TreePath::new(&file.path(name).ok()?.to_string()).ok()?, url))
    });
    Ok(modules.collect())
}

/// `../lib.git` is a sibling of the repository that names it. The host is never left.
fn relative_to(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let path_start = match parent.find("://") {
        Some(at) => parent[at + 3..].find('/').map_or(parent.len(), |slash| at + 3 + slash),
        None => parent.find(':').map_or(0, |colon| colon + 1),
    };
    let (server, path) = parent.split_at(path_start);
    let mut parts: Vec<_> = path.split('/').collect();
    for part in url.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&"") if part == ".." => {}
            Some(last) if part == ".." && *last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("{server}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn relative_addresses_stay_on_the_host() {
        for (parent, url, expected) in [
            ("https://git.example/a/b.git", "../c.git", "https://git.example/a/c.git"),
            ("https://git.example/a", "../../../other.example/c", "https://git.example/other.example/c"),
            ("git@git.example:a/b", "../../c/d", "git@git.example:c/d"),
            ("/srv/a", "./b", "/srv/a/b"),
            ("/srv/a", "https://git.example/b", "https://git.example/b"),
        ] {
            assert_eq!(relative_to(parent, url), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_relative_address_keeps_the_scheme_and_the_host(
            parent in r"(https://(me:secret@)?git\.example(:8)?|ssh://git@git\.example|git@git\.example:a)(/a|/b\.git){1,3}",
            url in r"\.\.?/(\.\./|\.\.|other\.example|[/@:.#?\\]){0,8}",
        ) {
            let server = |text: &str| {
                let address = Address::parse(&crate::Policy::default(), text).ok()?;
                Some((std::mem::discriminant(&address.place), address.host().map(|(host, port)| (host.to_owned(), port))))
            };
            let joined = relative_to(&parent, &url);
            prop_assert_eq!(joined.split(':').next(), parent.split(':').next());
            prop_assert!(server(&joined).is_none_or(|found| Some(found) == server(&parent)), "{joined}");
        }
    }
}

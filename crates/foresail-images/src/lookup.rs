//! Asking registries for the newest allowed tags.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_engine::{Code, Severity};
use rayon::prelude::*;

use crate::{Image, Inventory};

/// How many questions are open at once. The threads only wait.
const CONCURRENCY: usize = 16;

/// Dating a tag costs requests, so an image that nobody asked to update is not dated beyond this many.
const MAX_DATED_TAGS: usize = 200;

/// Answers questions about images. An error is a cause, in words.
pub trait Registry: Sync {
    /// All tags of a repository.
    fn tags(&self, repository: &str) -> Result<Arc<[String]>, String>;

    /// When an image was made, in seconds since 1970; none if it doesn't say.
    fn created(&self, repository: &str, tag: &str) -> Result<Option<i64>, String>;

    /// The digest of a tag; none if there is no such tag.
    fn digest(&self, repository: &str, tag: &str) -> Result<Option<String>, String>;
}

impl Inventory {
    /// Fills in [`Image::latest`] of the `wanted` images. Each repository is listed once.
    pub fn look_up(&mut self, registry: &dyn Registry, wanted: impl Fn(&Image) -> bool) {
        let own = self.images.len();
        self.images.append(&mut self.bystanders);
        self.fill_in(registry, wanted);
        self.bystanders = self.images.split_off(own);
    }

    fn fill_in(&mut self, registry: &dyn Registry, wanted: impl Fn(&Image) -> bool) {
        let is_asked = |image: &Image| wanted(image) && image.policy.is_some() && !image.is_secret;
        let repositories = self.images.iter().filter(|image| is_asked(image)).map(|image| image.repository.clone());
        let listings = ask_all(repositories.collect(), |repository| registry.tags(repository));
        let allowed = |image: &Image| -> Result<Vec<&str>, &String> {
            let tags = listings[&image.repository].as_ref()?.iter().map(String::as_str);
            Ok(tags.filter(|tag| image.policy.as_ref().is_some_and(|policy| policy.allows(tag))).collect())
        };
        let to_date = |image: &Image| -> Option<Vec<(String, String)>> {
            let mut tags = allowed(image).unwrap_or_default();
            if tags.len() > MAX_DATED_TAGS && !image.automated {
                return None;
            }
            tags.extend(
                listings[&image.repository]
                    .iter()
                    .flat_map(|all| all.iter().map(String::as_str))
                    .filter(|tag| *tag == image.tag),
            );
            Some(tags.into_iter().map(|tag| (image.repository.clone(), tag.to_owned())).collect())
        };
        let by_creation = |image: &Image| image.policy.as_ref().is_some_and(|policy| policy.orders_by_creation());
        let undated =
            self.images.iter().filter(|image| is_asked(image) && by_creation(image)).filter_map(to_date).flatten();
        let dates = ask_all(undated.collect(), |(repository, tag)| registry.created(repository, tag));

        for image in self.images.iter_mut().filter(|image| is_asked(image)) {
            let Some(policy) = image.policy.clone() else { continue };
            let Some(dated) = (if by_creation(image) { to_date(image) } else { Some(Vec::new()) }) else {
                let message =
                    format!("`{}` has more than {MAX_DATED_TAGS} tags to order by their creation", image.repository);
                self.diagnostics.push(
                    image
                        .problem(Severity::Info, Code::ImageLookupFailed, message)
                        .with_hint("give it a `semver:` filter"),
                );
                continue;
            };
            // With one date missing, an older tag could pass for the newest.
            let tags = allowed(image)
                .and_then(|tags| dated.iter().find_map(|key| dates[key].as_ref().err()).map_or(Ok(tags), Err));
            let created = |tag: &str| dates.get(&(image.repository.clone(), tag.to_owned()))?.clone().ok()?;
            match tags {
                Ok(tags) => {
                    let latest = policy.newest(&tags, &created).map(str::to_owned);
                    let order = latest.as_deref().map(|latest| policy.compare(latest, &image.tag, &created));
                    if order == Some(None) && image.automated {
                        let message = format!(
                            "it can't be told whether `{}` of `{}` is older than `{}`",
                            image.tag,
                            image.repository,
                            latest.as_deref().unwrap_or_default()
                        );
                        self.diagnostics.push(
                            image
                                .problem(Severity::Warning, Code::ImageNotUpdated, message)
                                .with_hint("set a tag that fits the filter once, by hand"),
                        );
                    }
                    (image.is_behind, image.latest) = (order.flatten().is_some_and(|order| order.is_gt()), latest);
                }
                Err(cause) => {
                    let message = format!("the tags of `{}` can't be read: {cause}", image.repository);
                    self.diagnostics.push(image.problem(Severity::Error, Code::ImageLookupFailed, message));
                }
            }
        }
    }
}

fn ask_all<K: Ord + Send, V: Send>(questions: BTreeSet<K>, ask: impl Fn(&K) -> V + Sync) -> BTreeMap<K, V> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(questions.len().clamp(1, CONCURRENCY)).build();
    let answer = |question| (ask(&question), question);
    let all = || questions.into_par_iter().map(answer).map(|(answer, question)| (question, answer)).collect();
    match threads {
        Ok(threads) => threads.install(all),
        Err(_) => all(),
    }
}

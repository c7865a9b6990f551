//! Asking registries for the newest allowed tags.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_engine::{Code, Diagnostic, Severity};
use rayon::prelude::*;

use crate::policy::Policy;
use crate::reference::is_tag;
use crate::version::{TagVersion, glob_like};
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
        let mut asked = Vec::new();
        for image in self.images.iter_mut().filter(|image| wanted(image) && !image.is_secret) {
            let Some(policy) = image.policy.clone() else { continue };
            if policy.can_follow(&image.tag) {
                asked.push((image, policy));
            } else if image.automated {
                self.diagnostics.push(needs_a_filter(image));
            }
        }
        let repositories = asked.iter().map(|(image, _)| image.repository.clone());
        let listings = ask_all(repositories.collect(), |repository| registry.tags(repository));

        let mut choices = Vec::new();
        for (image, policy) in asked {
            let listed = listings[&image.repository].as_deref().map_err(|cause| unreadable(image, cause));
            match listed.and_then(|listed| Choice::new(image, policy, listed)) {
                Ok(choice) => choices.push(choice),
                Err(problem) => self.diagnostics.push(*problem),
            }
        }
        let undated = choices.iter().flat_map(Choice::undated);
        let dates = ask_all(undated.collect(), |(repository, tag)| registry.created(repository, tag));
        for choice in choices {
            self.diagnostics.extend(choice.make(&dates).err().map(|problem| *problem));
        }
    }
}

/// When each tag of each repository was made.
type Dates<'t> = BTreeMap<(String, &'t str), Result<Option<i64>, String>>;

/// The choice of one image's newest tag.
struct Choice<'i, 't> {
    image: &'i mut Image,
    policy: Arc<Policy>,
    /// All tags of its repository.
    listed: &'t [String],
    /// The allowed tags that it may move to.
    candidates: Vec<&'t str>,
    /// The allowed tags that are lower versions.
    lower: Vec<&'t str>,
}

impl<'i, 't> Choice<'i, 't> {
    fn new(image: &'i mut Image, policy: Arc<Policy>, listed: &'t [String]) -> Result<Self, Box<Diagnostic>> {
        let (lower, candidates): (Vec<_>, Vec<_>) =
            policy.allowed(&image.tag, listed).into_iter().partition(|tag| policy.goes_back(&image.tag, tag));
        if policy.orders_by_creation() && candidates.len() > MAX_DATED_TAGS && !image.automated {
            let message =
                format!("`{}` has more than {MAX_DATED_TAGS} tags to order by their creation", image.repository);
            let problem = image.problem(Severity::Info, Code::ImageLookupFailed, message);
            return Err(problem.with_hint("give it a `semver:` filter").into());
        }
        Ok(Self { image, policy, listed, candidates, lower })
    }

    /// The tags whose creation it must know.
    fn undated(&self) -> Vec<(String, &'t str)> {
        if !self.policy.orders_by_creation() {
            return Vec::new();
        }
        let current = self.listed.iter().map(String::as_str).find(|tag| *tag == self.image.tag);
        self.candidates.iter().copied().chain(current).map(|tag| (self.image.repository.clone(), tag)).collect()
    }

    /// Sets the image's newest tag. The error is why it can't be told, or why an automated image lags behind.
    fn make(self, dates: &Dates<'t>) -> Result<(), Box<Diagnostic>> {
        // With one date missing, an older tag could pass for the newest.
        let mut known = BTreeMap::new();
        for key in self.undated() {
            known.insert(key.1, dates[&key].clone().map_err(|cause| unreadable(self.image, &cause))?);
        }
        let created = |tag: &str| known.get(tag).copied().flatten();
        let Self { image, policy, listed, candidates, lower } = self;
        let newest = policy.newest(&candidates, &created);
        image.latest = newest.or_else(|| policy.newest(&lower, &created)).map(str::to_owned);
        if let Some(newest) = newest {
            match policy.compare(newest, &image.tag, &created) {
                Some(order) => image.is_behind = order.is_gt(),
                None if image.automated => return Err(incomparable(image, newest).into()),
                None => {}
            }
        }
        if image.automated && !image.is_behind && !policy.is_filter() {
            return outgrown(image, listed).map_or(Ok(()), |warning| Err(warning.into()));
        }
        Ok(())
    }
}

fn unreadable(image: &Image, cause: &str) -> Box<Diagnostic> {
    let message = format!("the tags of `{}` can't be read: {cause}", image.repository);
    image.problem(Severity::Error, Code::ImageLookupFailed, message).into()
}

fn incomparable(image: &Image, newest: &str) -> Diagnostic {
    let message =
        format!("it can't be told whether `{}` of `{}` is older than `{newest}`", image.tag, image.repository);
    let problem = image.problem(Severity::Warning, Code::ImageNotUpdated, message);
    problem.with_hint("set a tag that fits the filter once, by hand")
}

fn needs_a_filter(image: &Image) -> Diagnostic {
    let Image { repository, tag, .. } = image;
    let message = if tag.is_empty() {
        format!("`{repository}` has no tag to move on from")
    } else {
        format!("`{repository}` stays at `{tag}`, which is no plain version, so only a filter can say what follows it")
    };
    let hint = if tag.contains(|character: char| character.is_ascii_digit()) {
        filter_hint(image)
    } else {
        format!("set a version as its tag, or add `filter.fluxcd.io/{}` with a `glob:` or `semver:` filter", image.name)
    };
    image.problem(Severity::Warning, Code::ImageNotUpdated, message).with_hint(hint)
}

/// A suffix such as `-r4` or `-rc1` may never come again, and the image would then lag behind unnoticed.
fn outgrown(image: &Image, listed: &[String]) -> Option<Diagnostic> {
    let current = TagVersion::parse(&image.tag)?;
    let versions = listed.iter().filter(|tag| is_tag(tag)).filter_map(|tag| Some((tag, TagVersion::parse(tag)?)));
    let higher = versions.filter(|(_, version)| version.resembles(&current) && version.compare(&current).is_gt());
    let (highest, _) = higher.max_by(|(_, a), (_, b)| a.compare(b))?;
    let message = format!("`{}` stays at `{}`, since `{highest}` has another suffix", image.repository, image.tag);
    Some(image.problem(Severity::Warning, Code::ImageNotUpdated, message).with_hint(filter_hint(image)))
}

fn filter_hint(image: &Image) -> String {
    format!("add an annotation such as `filter.fluxcd.io/{}: '{}'`", image.name, glob_like(&image.tag))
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

#[cfg(test)]
mod tests {
    use foresail_flux::{ImagePolicy, ImageRepository};
    use proptest::prelude::*;

    use super::*;
    use crate::reference::Reference;

    /// Tags, in the order of their creation.
    struct Pushed(Arc<[String]>);

    impl Registry for Pushed {
        fn tags(&self, _: &str) -> Result<Arc<[String]>, String> {
            Ok(self.0.clone())
        }

        fn created(&self, _: &str, tag: &str) -> Result<Option<i64>, String> {
            Ok(self.0.iter().rposition(|pushed| pushed == tag).map(|at| at as i64))
        }

        fn digest(&self, _: &str, _: &str) -> Result<Option<String>, String> {
            Ok(None)
        }
    }

    /// The tag that an automated image gets, and the hints. `filter` is Flux v1's, an `ImagePolicy`'s spec or empty.
    fn moved(filter: &str, current: &str, pushed: &str) -> (String, String) {
        let policy = match filter.chars().next() {
            None => Policy::same_shape(),
            Some('{') => {
                let object = foresail_yaml::helm::parse(&format!("spec: {filter}"), None).unwrap();
                Policy::of_objects(ImagePolicy(&object), ImageRepository(&Default::default())).unwrap()
            }
            Some(_) => Policy::parse(filter).unwrap(),
        };
        let reference = Reference { repository: "app".into(), tag: current.into(), digest: String::new() };
        let image = Image { automated: true, policy: Some(policy.into()), ..Image::new("web".into(), reference) };
        let mut inventory = Inventory { images: vec![image], ..Inventory::default() };
        inventory.look_up(&Pushed(pushed.split(' ').map(String::from).collect()), |_| true);
        let image = inventory.images.remove(0);
        let hints = inventory.diagnostics.into_iter().filter_map(|problem| problem.hint()).collect();
        (image.latest.filter(|_| image.is_behind).unwrap_or(image.tag), hints)
    }

    #[test]
    fn with_no_filter_only_a_higher_version_of_the_same_shape_follows() {
        for (current, pushed, expected) in [
            ("17.2", "17.2 13.20", "17.2"),
            ("17.2", "17.10 17.3 17.2 18 18.0.1 18beta1 18.0-rc1 13.20", "17.10"),
            ("1.4.0", "1.4.0 pr-812-debug latest v1.5.0 1.5 2021.12.16 1.5.0-rc.1", "1.4.0"),
            ("v1.4.0", "v2.0.0 3.0.0 v1.9.0", "v2.0.0"),
            ("1.2.3-alpine", "1.3.0-alpine 1.4.0 1.4.0-slim 1.4.0-alpine3.20", "1.3.0-alpine"),
            ("3.9-jdk17", "3.10-jdk17 3.10-jdk21", "3.10-jdk17"),
            ("17", "18 812 20240115 9345678", "18"),
            ("99.0", "130.0", "130.0"),
            ("3.27-9", "3.27-10 3.27-2 3.27-7654321", "3.27-10"),
            ("release-1.9", "release-1.10 debug-2.0 2.0", "release-1.10"),
            ("20231231", "20240115 93456789 202402011200 20230101", "20240115"),
            ("2023-12-31", "2024-01-15 2023-01-01", "2024-01-15"),
            ("2024.9.1", "2024.10.0 2025.1.0b1", "2024.10.0"),
        ] {
            assert_eq!(moved("", current, pushed), (expected.to_owned(), String::new()), "{current}");
        }
    }

    #[test]
    fn a_tag_that_needs_a_filter_is_told_which() {
        for (current, pushed, filter) in [
            ("main-4f2a9c1", "main-4f2a9c1 main-0b1c2d3", "glob:main-*"),
            ("pr-812", "pr-812 pr-813", "glob:pr-*"),
            ("1.2-4f2a9c1", "1.2-4f2a9c1 1.2-0b1c2d3", "glob:*.*-*"),
            ("7.2-r4", "7.2-r4 7.3-r0", "glob:*.*-r*"),
        ] {
            let (tag, hint) = moved("", current, pushed);
            assert_eq!(tag, current);
            assert!(hint.contains(&format!("`filter.fluxcd.io/web: '{filter}'`")), "{hint}");
            assert_eq!(Some(&*moved(filter, current, pushed).0), pushed.split(' ').next_back());
        }
        assert!(moved("", "latest", "latest 1.0").1.contains("set a version as its tag"));
    }

    #[test]
    fn under_a_filter_a_lower_version_is_passed_over() {
        let by_time = r"{policy: {numerical: {}}, filterTags: {pattern: '-(?P<n>\d+)$', extract: $n}}";
        for (filter, current, pushed, expected) in [
            ("glob:*", "17.2", "17.2 17.3 13.20", "17.3"),
            ("glob:*", "1.0.0", "1.0.0 1.0.0-rc.1 v0.9.0", "1.0.0"),
            ("regexp:alpine", "1.10-alpine", "1.10-alpine 1.9-alpine", "1.10-alpine"),
            ("semver:>=1.0.0-0", "1.0.0-rc10", "1.0.0-rc9 1.0.0-rc10", "1.0.0-rc10"),
            ("{policy: {alphabetical: {}}}", "1.10.0", "1.9.0 1.10.0 1.11.0", "1.11.0"),
            ("{policy: {numerical: {}}}", "1.10", "1.9 1.10", "1.10"),
            (by_time, "2.0.0-1700000000", "2.0.1-1700000001 1.0.0-1700000002", "2.0.1-1700000001"),
        ] {
            assert_eq!(moved(filter, current, pushed).0, expected, "{filter} {current}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(15),
            cases: 200,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_order_of_pushes_leads_back(
            filter in proptest::sample::select(&[
                "", "glob:*", "regexp:.", "semver:>=0.0.0-0", "{policy: {alphabetical: {}}}", "{policy: {alphabetical: {order: desc}}}",
            ][..]),
            tags in proptest::collection::vec(("v?", [0..12_u8, 0..12, 0..12], "(|-alpine|-rc1|-r2)"), 2..12),
            current in any::<proptest::sample::Index>(),
        ) {
            let names: Vec<String> = tags.iter().map(|(v, [a, b, c], suffix)| format!("{v}{a}.{b}.{c}{suffix}")).collect();
            let (tag, _) = moved(filter, &names[current.index(names.len())], &names.join(" "));
            let before = current.get(&tags);
            let after = &tags[names.iter().position(|name| *name == tag).unwrap()];
            prop_assert!(after.1 >= before.1);
            if filter.is_empty() {
                let series = tags.iter().filter(|other| other.0 == before.0 && other.2 == before.2);
                prop_assert_eq!(Some(after), series.max());
            }
        }
    }
}

/// The candidate that `typed` is most likely a typo for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing two texts takes the product of their lengths, and nobody types a longer name.
    const LONGEST: usize = 512;
    let typed = typed.to_lowercase();
    let length = typed.chars().count();
    let most = (typed.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| typed.len().max(candidate.len()) <= LONGEST)
        // Each edit adds or removes at most one character, which rules out most candidates at no cost.
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= most)
        .map(|candidate| (strsim::damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= most)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_may_have_more_slips() {
        let meant = ["TAG", "tga", "top", "rpelicsa"].map(|typed| nearest(typed, ["tag", "replicas"]));
        assert_eq!(meant, [Some("tag"), Some("tag"), None, Some("replicas")]);
    }
}

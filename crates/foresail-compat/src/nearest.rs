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
        .filter(|candidate| !candidate.is_ascii() || foreign_letters(candidate, &typed) <= most)
        .map(|candidate| (distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= most)
        .min()
        .map(|(_, candidate)| candidate)
}

/// How many characters of the ASCII `candidate` have no partner in `typed`. Each takes an edit.
fn foreign_letters(candidate: &str, typed: &str) -> usize {
    let mut spare = [0_i16; 256];
    typed.bytes().for_each(|byte| spare[usize::from(byte)] += 1);
    let lacks_partner = |byte: &u8| {
        let left = &mut spare[usize::from(byte.to_ascii_lowercase())];
        *left -= 1;
        *left < 0
    };
    candidate.bytes().filter(lacks_partner).count()
}

fn distance(a: &str, b: &str) -> usize {
    if a == b { 0 } else { strsim::damerau_levenshtein(a, b) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_near_candidate_is_ruled_out(typed in "[abcAé]{0,9}", candidate in "[abcAé]{0,9}") {
            let distance = strsim::damerau_levenshtein(&typed.to_lowercase(), &candidate.to_lowercase());
            prop_assert_eq!(nearest(&typed, [&*candidate]).is_some(), distance <= (typed.len() / 3).clamp(1, 3));
        }
    }

    #[test]
    fn a_longer_name_may_have_more_slips() {
        let meant = ["TAG", "tga", "top", "rpelicsa"].map(|typed| nearest(typed, ["tag", "replicas"]));
        assert_eq!(meant, [Some("tag"), Some("tag"), None, Some("replicas")]);
    }
}

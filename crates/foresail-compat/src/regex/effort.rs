//! What a search costs. One match takes linear time, but the search for each may read on to the end of the text.

use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;

use super::{Haystack, Regex};

/// Up to this length, assuming the worst is cheaper than finding out.
const SHORT: usize = 1024;

impl Regex {
    /// About how many bytes are read to find up to `matches` matches in `text`. It stops counting once past `enough`.
    pub fn effort(&self, text: &[u8], matches: usize, enough: usize) -> usize {
        let worst = text.len().saturating_mul(matches.min(text.len() / 2 + 1));
        if !self.compiled.as_str().contains(['*', '+', '{']) {
            return text.len();
        }
        if text.len() <= SHORT {
            return worst / 16;
        }
        let config = || DFA::config().skip_cache_capacity_check(true);
        let build = || DFA::builder().configure(config()).build(self.compiled.as_str()).ok();
        let automaton = self.automaton.get_or_init(build).as_ref();
        automaton.and_then(|automaton| dry_run(automaton, &Haystack::new(text).text, matches, enough)).unwrap_or(worst)
    }
}

fn dry_run(automaton: &DFA, text: &str, matches: usize, enough: usize) -> Option<usize> {
    let mut cache = automaton.create_cache();
    let mut from = 0;
    let mut read = 0;
    // Working out new states is the other way to be slow, and it shows as a cache that fills up.
    let refill = 4 * automaton.get_config().get_cache_capacity();
    for _ in 0..matches {
        let mut state = automaton.start_state_forward(&mut cache, &Input::new(text).range(from..)).ok()?;
        let mut end = None;
        for (at, &byte) in (from..).zip(&text.as_bytes()[from..]) {
            state = automaton.next_state(&mut cache, state, byte).ok()?;
            read += 1;
            if state.is_match() {
                end = Some(at);
            }
            if state.is_dead() || read + refill * cache.clear_count() > enough {
                break;
            }
        }
        let is_over = read + refill * cache.clear_count() > enough
            || !state.is_dead() && automaton.next_eoi_state(&mut cache, state).ok()?.is_match();
        let Some(end) = end.filter(|_| !is_over) else { break };
        from = end.max(from + 1);
    }
    Some(read + refill * cache.clear_count())
}

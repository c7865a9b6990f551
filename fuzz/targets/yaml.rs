//! No reader or writer of YAML panics, and JSON that we wrote reads back as it was.
#![no_main]

use foresail_yaml::{Origin, decode, helm, json, kustomize};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let start = Origin::start_of("input.yaml");
    let Ok(text) = decode(bytes, Some(&start)) else { return };
    _ = helm::parse_values(&text, Some(&start));
    _ = kustomize::parse_lenient(&text, Some(&start));
    _ = json::parse_prefix(&text);
    for document in kustomize::parse_all(&text, Some(&start)).unwrap_or_default() {
        helm::to_yaml_pretty(&document);
        json::to_string_pretty(&document);
    }
    if let Ok(node) = json::parse(&text, Some(&start)) {
        let written = json::to_string(&node);
        let again = json::parse(&written, None).expect("our JSON should be read");
        assert_eq!(json::to_string(&again), written);
    }
    if let Ok(node) = helm::parse(&text, Some(&start)) {
        _ = helm::try_to_yaml(&node).map(|written| helm::parse(&written, None));
    }
});

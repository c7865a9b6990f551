//! The cases under `fixtures/vectors/kustomize`, whose answers `tests/differential/record.py` writes.

use foresail_kustomize::to_yaml;

#[test]
fn builds_print_what_kustomize_prints() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/vectors/kustomize");
    let cases: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let text = std::fs::read_to_string(&case).unwrap();
        let built = crate::build(&text).map(|resources| to_yaml(&resources));
        match text.split_once("-- output --\n") {
            Some((_, expected)) => assert_eq!(built.as_deref(), Ok(expected), "{case:?}"),
            None => assert!(text.ends_with("-- refused --\n") && built.is_err(), "{case:?}: {built:?}"),
        }
    }
}

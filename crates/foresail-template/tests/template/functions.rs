//! The list of functions, and those whose result is random and so can't be recorded.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use foresail_template::{ErrorKind, Function, Options};
use rsa::pkcs1::DecodeRsaPrivateKey;

use crate::{run, run_with};

/// All that Helm 4.2 offers to templates.
const NAMES: &str = "
    abbrev abbrevboth add add1 add1f addf adler32sum ago all and any append atoi b32dec b32enc b64dec b64enc base
    bcrypt biggest buildCustomCert call camelcase cat ceil chunk clean coalesce compact concat contains date
    date_in_zone date_modify dateInZone dateModify decryptAES deepCopy deepEqual default derivePassword dict dig dir
    div divf duration durationRound empty encryptAES eq ext fail first float64 floor fromJson fromJsonArray fromToml
    fromYaml fromYamlArray ge genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey
    genSignedCert genSignedCertWithKey get getHostByName gt has hasKey hasPrefix hasSuffix hello html htmlDate
    htmlDateInZone htpasswd include indent index initial initials int int64 isAbs join js kebabcase keys kindIs kindOf
    last le len list lookup lower lt max maxf merge mergeOverwrite min minf mod mul mulf must_date_modify mustAppend
    mustChunk mustCompact mustDateModify mustDeepCopy mustFirst mustFromJson mustHas mustInitial mustLast mustMerge
    mustMergeOverwrite mustPrepend mustPush mustRegexFind mustRegexFindAll mustRegexMatch mustRegexReplaceAll
    mustRegexReplaceAllLiteral mustRegexSplit mustRest mustReverse mustSlice mustToDate mustToJson mustToPrettyJson
    mustToRawJson mustToToml mustToYaml mustUniq mustWithout ne nindent nospace not now omit or osBase osClean osDir
    osExt osIsAbs pick pluck plural prepend print printf println push quote randAlpha randAlphaNum randAscii randBytes
    randInt randNumeric regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral
    regexSplit repeat replace required rest reverse round semver semverCompare seq set sha1sum sha256sum sha512sum
    shuffle slice snakecase sortAlpha split splitList splitn squote sub subf substr swapcase ternary title toDate
    toDecimal toJson toPrettyJson toRawJson toString toStrings toToml toYaml toYamlPretty tpl trim trimall trimAll
    trimPrefix trimSuffix trunc tuple typeIs typeIsLike typeOf uniq unixEpoch unset until untilStep untitle upper
    urlJoin urlParse urlquery uuidv4 values without wrap wrapWith";

#[test]
fn the_functions_are_exactly_helms() {
    let (mut found, mut expected): (Vec<_>, Vec<_>) = (Function::names().collect(), NAMES.split_whitespace().collect());
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
fn each_function_is_in_a_recorded_answer() {
    let vectors =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/vectors/template.jsonl"));
    let vectors = vectors.unwrap();
    let words: std::collections::BTreeSet<_> =
        vectors.split(|rune: char| !rune.is_alphanumeric() && rune != '_').collect();
    assert_eq!(Function::names().filter(|name| !words.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_environment_and_the_network_are_out_of_reach() {
    for name in ["env", "expandenv"] {
        assert_eq!(run(&format!("{{{{ {name} \"PATH\" }}}}")).unwrap_err().kind(), ErrorKind::Syntax);
    }
    assert_eq!(run(r#"{{ getHostByName "localhost" }}"#).unwrap(), "");
}

#[test]
fn a_preview_repeats_and_a_real_run_does_not() {
    for expression in [
        "randAlphaNum 20",
        "randBytes 20",
        "randInt 0 1000000000000",
        "uuidv4",
        "now.UnixNano",
        r#"shuffle "abcdefghijklmnopqrstuvwxyz""#,
        r#"htpasswd "a" "b""#,
        r#"encryptAES "a" "b""#,
        r#"genPrivateKey "ecdsa""#,
        r#"genPrivateKey "ed25519""#,
        r#"(genCA "a" 1).Key"#,
        r#"(genCAWithKey "a" 1 (genPrivateKey "ed25519")).Cert"#,
    ] {
        let text = format!("{{{{ {expression} }}}}");
        let real = || run_with(Options::default(), &text).unwrap();
        assert_eq!(run(&text).unwrap(), run(&text).unwrap(), "{expression}");
        assert_ne!(real(), real(), "{expression}");
    }
}

#[test]
fn a_previews_rsa_keys_are_whole_and_sign_for_real_outside_it() {
    let key = run(r#"{{ (genSignedCert "a" nil nil 1 (genCAWithKey "b" 1 (genPrivateKey "rsa"))).Key }}"#).unwrap();
    let text = format!("{{{{ (genCAWithKey \"a\" 1 `{key}`).Cert }}}}");
    let decode = |pem: &str| BASE64_STANDARD.decode(pem.split("-----").nth(2).unwrap().replace('\n', "")).unwrap();
    let key = rsa::PrivateKey::from_pkcs1_der(&decode(&key)).unwrap();
    let verifies = |options| {
        let der = decode(&run_with(options, &text).unwrap());
        // A header, what is signed, the algorithm and the signature.
        let signed = &der[4..der.len() - 276];
        let signature = &der[der.len() - 256..];
        key.pkcs1v15_sign::<sha2::Sha256>(signed).unwrap() == signature
    };
    assert_eq!([Options::default(), crate::preview()].map(verifies), [true, false]);
}

#[test]
fn a_password_hash_verifies_and_is_cheap_only_in_a_preview() {
    for (options, start) in [(crate::preview(), "$2a$04$"), (Options::default(), "$2a$10$")] {
        let hash = run_with(options, r#"{{ bcrypt "secret" }}"#).unwrap();
        assert!(hash.starts_with(start) && bcrypt::verify("secret", &hash).unwrap(), "{hash}");
    }
}

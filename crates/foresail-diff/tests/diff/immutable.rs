use foresail_diff::{RiskCode, Verdict};

use crate::fleet::Fleet;
use crate::sides::immutable_cases;

#[test]
fn what_the_api_server_refuses_is_flagged_and_nothing_else() {
    for (is_refused, object) in immutable_cases() {
        let diff = Fleet::of(&object).diff();
        assert_eq!(diff.verdict == Verdict::Broken, is_refused, "{object}{diff:#?}");
        let is_flagged = diff.changes[0].risks.iter().any(|risk| risk.code == RiskCode::ImmutableField);
        assert_eq!(is_flagged, is_refused, "{object}");
    }
}

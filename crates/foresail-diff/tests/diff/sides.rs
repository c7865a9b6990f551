//! One text for both sides of a change, in which `«old→new»` marks what differs.

/// The base's text and the head's.
pub(crate) fn sides(text: &str) -> [String; 2] {
    let mut parts = text.split('«');
    let mut sides = [parts.next().unwrap(); 2].map(str::to_owned);
    for part in parts {
        let (choice, rest) = part.split_once('»').unwrap();
        let (old, new) = choice.split_once('→').unwrap();
        sides[0].extend([old, rest]);
        sides[1].extend([new, rest]);
    }
    sides
}

/// The cases of `immutable.txt`: whether the API server refuses the update, and the object.
pub(crate) fn immutable_cases() -> Vec<(bool, String)> {
    const POD: &str = "template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: c, image: i}]}}";
    const CLAIM: &str = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
    let mut prefix = "";
    let mut cases = Vec::new();
    for line in include_str!("immutable.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((outcome, fields)) = line.strip_prefix("  ").and_then(|case| case.split_once(' ')) else {
            prefix = line;
            continue;
        };
        let (api_version, kind) = prefix.split_once(' ').unwrap();
        let number = cases.len();
        let name =
            if kind == "CustomResourceDefinition" { format!("things.n{number}.example") } else { format!("n{number}") };
        let fields = fields.replace("POD", POD).replace("CLAIM", CLAIM).replace("GROUP", &format!("n{number}.example"));
        let object =
            format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, {}}}\n", fields.trim());
        assert!(matches!(outcome, "refused" | "accepted"), "{line}");
        cases.push((outcome == "refused", object));
    }
    cases
}

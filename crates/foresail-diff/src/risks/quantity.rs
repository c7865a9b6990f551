//! Kubernetes quantities.

use foresail_yaml::Node;

/// The amount that `10Gi`, `500m` or `1e3` stands for.
pub(super) fn amount(node: &Node) -> Option<f64> {
    let text = node.scalar_text()?;
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = |letter: &str| {
        ["K", "M", "G", "T", "P", "E"].iter().zip(1..).find(|(known, _)| **known == letter).map(|(_, power)| power)
    };
    let scale = match &text[number.len()..] {
        "" => 1.0,
        "m" => 1e-3,
        "k" => 1e3,
        suffix => match suffix.strip_suffix('i') {
            Some(letter) => 1024_f64.powi(power(letter)?),
            None => 1000_f64.powi(power(suffix)?),
        },
    };
    Some(number.parse::<f64>().ok()? * scale)
}

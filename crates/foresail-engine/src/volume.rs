//! How much one Kustomization, `ResourceSet` or release may give. Variables, inputs and common labels multiply.

use foresail_yaml::Node;

use crate::{Code, Diagnostic};

const MAX_VALUES: usize = 10_000_000;
const MAX_BYTES: usize = 512 << 20;

/// The size of the resources so far.
#[derive(Default)]
pub(crate) struct Volume {
    values: usize,
    bytes: usize,
}

impl Volume {
    pub(crate) fn add(&mut self, resource: &Node) -> Result<(), Diagnostic> {
        self.values += resource.count();
        self.bytes += resource.text_len();
        let limit = if self.values > MAX_VALUES {
            format!("{MAX_VALUES} values")
        } else if self.bytes > MAX_BYTES {
            format!("{} MiB of text", MAX_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(Code::Limit, format!("its resources together exceed the limit of {limit}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resources_add_up_to_each_limit() {
        let thousand_values = Node::from(vec![Node::null(); 999]);
        for (resource, room) in [(thousand_values, 10_000), ("x".repeat(1 << 20).into(), 512)] {
            let mut volume = Volume::default();
            assert!((0..room).all(|_| volume.add(&resource).is_ok()));
            assert_eq!(volume.add(&"x".into()).unwrap_err().code, Code::Limit);
        }
    }
}

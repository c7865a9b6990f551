//! The reader and the writer, on text shaped like a large CRD and like ordinary manifests.

use divan::Bencher;
use divan::counter::BytesCount;
use foresail_yaml::{Origin, helm, kustomize};

fn main() {
    divan::main();
}

const SHAPES: [&str; 2] = ["crd", "manifests"];

fn sample(shape: &str) -> String {
    if shape == "manifests" {
        return MANIFEST.repeat(500);
    }
    format!("kind: CustomResourceDefinition\nspec:\n{}", properties(4, "  "))
}

fn properties(depth: usize, indent: &str) -> String {
    let sentence = "Selects a key of the object in the same namespace as this resource.";
    let property = |name| {
        let children = if depth > 0 { properties(depth - 1, &format!("{indent}    ")) } else { String::new() };
        let description = format!("{indent}    description: |-\n{indent}      {sentence}\n{indent}      {sentence}\n");
        format!("{indent}  {name}:\n{description}{children}{indent}    type: object\n")
    };
    format!(
        "{indent}properties:\n{}",
        ["affinity", "labelSelector", "name", "optional", "resources"].map(property).concat()
    )
}

const MANIFEST: &str = r#"---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  labels:
    app.kubernetes.io/name: cart
    app.kubernetes.io/version: "1.9.0"
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: cart
          image: "images.example/cart:1.9.0"
          args: [--port=8080, --log-level=info]
          ports:
            - name: http
              containerPort: 8080
          securityContext:
            readOnlyRootFilesystem: true
"#;

#[divan::bench(args = SHAPES)]
fn read(bencher: Bencher, shape: &str) {
    let text = sample(shape);
    bencher.counter(BytesCount::of_str(&text)).bench(|| kustomize::parse_all(&text, None));
}

#[divan::bench(args = SHAPES)]
fn read_with_origins(bencher: Bencher, shape: &str) {
    let text = sample(shape);
    let start = Origin::start_of("sample.yaml");
    bencher.counter(BytesCount::of_str(&text)).bench(|| kustomize::parse_all(&text, Some(&start)));
}

#[divan::bench(args = SHAPES)]
fn write(bencher: Bencher, shape: &str) {
    let text = sample(shape);
    let documents = kustomize::parse_all(&text, None).expect("the sample is YAML");
    bencher.counter(BytesCount::of_str(&text)).bench(|| {
        let mut out = String::with_capacity(text.len());
        documents.iter().for_each(|document| helm::write_yaml(document, &mut out));
        out
    });
}

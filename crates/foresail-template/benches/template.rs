//! The parser and the evaluator, on text shaped like a chart's helpers and its Deployment.

use divan::Bencher;
use divan::counter::BytesCount;
use foresail_template::{Entropy, Library, Map, Options, Session, Syntax, Template, Value};

fn main() {
    divan::main();
}

const VALUES: &str = r#"
name: cart
image: {repository: images.example/cart, tag: 1.9.0}
annotations: {example.com/owner: "{{ .Values.name }}-team"}
env: {LOG_LEVEL: info, PORT: 8080, REGION: north, WORKERS: 4}
resources: {limits: {memory: 256Mi}, requests: {cpu: 100m, memory: 128Mi}}
"#;

const CHART: &str = r#"
{{- define "name" }}{{ printf "%s-%s" "shop" (default "app" .Values.name) | trunc 63 | trimSuffix "-" }}{{ end }}
{{- define "labels" -}}
app.kubernetes.io/name: {{ include "name" . }}
app.kubernetes.io/version: {{ .Values.image.tag | quote }}
{{- end }}
{{- define "deployment" }}
apiVersion: {{ ternary "apps/v1" "apps/v1beta2" (semverCompare ">=1.9-0" "v1.34.0") }}
kind: Deployment
metadata:
  name: {{ include "name" . }}
  labels: {{- include "labels" . | nindent 4 }}
  annotations: {{- tpl (toYaml .Values.annotations) . | nindent 4 }}
spec:
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec:
      containers:
        - image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          env:
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name }}, value: {{ $value | quote }}}
            {{- end }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
{{- end }}
{{- define "merging" }}{{ mergeOverwrite (deepCopy .Values) (include "labels" . | fromYaml) | toYaml }}{{ end }}
{{- define "certificate" }}{{ (genSignedCert "cart" nil (list "cart.shop") 365 (genCA "shop" 365)).Cert }}{{ end }}
{{- define "password" }}{{ htpasswd "admin" (randAlphaNum 20) }}{{ end }}
"#;

#[divan::bench]
fn parse(bencher: Bencher) {
    bencher.counter(BytesCount::of_str(CHART)).bench(|| Template::parse("chart", CHART.as_bytes(), &Syntax::HELM));
}

#[divan::bench(args = ["deployment", "merging", "certificate", "password"])]
fn preview(bencher: Bencher, name: &str) {
    let template = Template::parse("chart", CHART.as_bytes(), &Syntax::HELM).expect("the sample is a template");
    let values = foresail_yaml::helm::parse(VALUES, None).expect("the sample is YAML");
    let mut library = Library::default();
    let mut options = Options::default();
    library.add("chart", &template);
    options.entropy = Entropy::Seeded(0);
    bencher.bench_local(|| {
        let root = Map::from_iter([("Values", Value::from(&values))]).into();
        Session::new(&library, options).run_named(name, &root, &()).expect("the sample runs")
    });
}

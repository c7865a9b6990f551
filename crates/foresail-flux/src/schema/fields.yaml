# The fields of Flux's kinds, under `spec`.
#
# After a field's name:  !  required    ~  required, but nothing rendered depends on it
#                        +  new in Flux 2.9    -  only in beta API versions
# A type is one of: string, bool, int, duration, any; `<=N` (a string of at most N); `a|b` (one of those words);
# `/…/` (a pattern); [item]; {fields}; {"*": value}.
shared:
  - &name {name!: string}
  - &strings {"*": string}
  - &metadata {annotations: *strings, labels: *strings}
  - &selector {annotationSelector: string, group: string, kind: string, labelSelector: string, name: string,
      namespace: string, version: string}
  - &patches [{patch!: string, target: *selector}]
  - &images [{digest: string, name!: string, newName: string, newTag: string}]
  - &dependsOn [{name!: string, namespace: string, readyExpr: string}]
  - &healthExprs [{apiVersion!: string, current!: string, failed: string, inProgress: string, kind: string}]
  - &kubeConfig {configMapRef: *name, secretRef: {key: string, name!: string}}
  - &verify {matchOIDCIdentity: [{issuer!: string, subject!: string}], provider: cosign|notation, secretRef: *name,
      trustedRootSecretRef+: *name}
  - &action
    crds: Skip|Create|CreateReplace
    disableHooks: bool
    disableOpenAPIValidation: bool
    disableSchemaValidation: bool
    disableTakeOwnership: bool
    disableWait: bool
    disableWaitForJobs: bool
    strategy: {name!: RemediateOnFailure|RetryOnFailure, retryInterval: duration}
    timeout: duration
  - &source {secretRef: *name, suspend: bool, timeout: duration}
  - &registry {<<: *source, certSecretRef: *name, insecure: bool, provider: generic|aws|azure|gcp}
  - &chart {chart!: <=2048, ignoreMissingValuesFiles: bool, reconcileStrategy: ChartVersion|Revision,
      valuesFile-: string, valuesFiles: [string], verify: *verify, version: string}

Kustomization:
  buildMetadata+: [originAnnotations|transformerAnnotations]
  commonMetadata: *metadata
  components: [string]
  decryption: {provider!: /^sops$/, secretRef: *name, serviceAccountName: string}
  deletionPolicy: MirrorPrune|Delete|WaitForTermination|Orphan
  dependsOn: *dependsOn
  force: bool
  healthCheckExprs: *healthExprs
  healthChecks: [{apiVersion: string, kind!: string, name!: string, namespace: string}]
  ignore+: any
  ignoreMissingComponents: bool
  images: *images
  interval~: duration
  kubeConfig: *kubeConfig
  namePrefix: <=200
  nameSuffix: <=200
  patches: *patches
  patchesJson6902-: any
  patchesStrategicMerge-: any
  path: string
  postBuild:
    substitute: *strings
    substituteFrom: [{kind!: Secret|ConfigMap, name!: <=253, optional: bool}]
    substituteStrategy+: WithVariables|Always
  prune~: bool
  retryInterval: duration
  serviceAccountName: string
  sourceRef!: {apiVersion: string, kind!: OCIRepository|GitRepository|Bucket|ExternalArtifact, name!: string,
    namespace: string}
  suspend: bool
  targetNamespace: <=63
  timeout: duration
  validation-: string
  wait: bool

HelmRelease:
  chart:
    metadata: *metadata
    spec!:
      <<: *chart
      interval: duration
      sourceRef!: {apiVersion: string, kind!: HelmRepository|GitRepository|Bucket, name!: <=253, namespace: <=63}
  chartRef: {apiVersion: string, kind!: OCIRepository|HelmChart|ExternalArtifact, name!: <=253, namespace: <=63}
  commonMetadata: *metadata
  dependsOn: *dependsOn
  driftDetection: {ignore: [{paths!: [string], target: *selector}], mode: enabled|warn|disabled}
  healthCheckExprs: *healthExprs
  install:
    <<: *action
    createNamespace: bool
    remediation: {ignoreTestFailures: bool, remediateLastFailure: bool, retries: int}
    replace: bool
    serverSideApply: bool
    skipCRDs: bool
  interval~: duration
  kubeConfig: *kubeConfig
  maxHistory: int
  persistentClient: bool
  postRenderStrategy+: combined|separate|nohooks
  postRenderers: [{kustomize: {images: *images, patches: *patches, patchesJson6902-: any, patchesStrategicMerge-: any}}]
  releaseName: <=53
  rollback: {cleanupOnFail: bool, disableHooks: bool, disableWait: bool, disableWaitForJobs: bool, force: bool,
    recreate: bool, serverSideApply: enabled|disabled|auto, timeout: duration}
  serviceAccountName: <=253
  storageNamespace: <=63
  suspend: bool
  targetNamespace: <=63
  test: {enable: bool, filters: [{exclude: bool, name!: <=253}], ignoreFailures: bool, timeout: duration}
  timeout: duration
  uninstall: {deletionPropagation: background|foreground|orphan, disableHooks: bool, disableWait: bool,
    keepHistory: bool, timeout: duration}
  upgrade:
    <<: *action
    chartNameChangeStrategy+: string
    cleanupOnFail: bool
    force: bool
    preserveValues: bool
    remediation: {ignoreTestFailures: bool, remediateLastFailure: bool, retries: int, strategy: rollback|uninstall}
    serverSideApply: enabled|disabled|auto
  values: {"*": any}
  valuesFrom:
    - kind!: Secret|ConfigMap
      literal+: bool
      name!: <=253
      optional: bool
      targetPath: /^([a-zA-Z0-9_\-.\\/]|\[[0-9]{1,5}\])+$/
      valuesKey: /^[\-._a-zA-Z0-9]+$/
  waitStrategy: {name!: poller|legacy}

GitRepository:
  <<: *source
  accessFrom-: any
  gitImplementation-: string
  ignore: string
  include: [{fromPath: string, repository!: *name, toPath: string}]
  interval~: duration
  provider: generic|aws|azure|github
  proxySecretRef: *name
  recurseSubmodules: bool
  ref: {branch: string, commit: string, name: string, semver: string, tag: string}
  serviceAccountName: string
  sparseCheckout: [string]
  url!: string
  verify: {mode: head|HEAD|Tag|TagAndHEAD, secretRef!: *name}

OCIRepository:
  <<: *registry
  ignore: string
  interval~: duration
  layerSelector: {mediaType: string, operation: extract|copy}
  proxySecretRef: *name
  ref: {digest: string, semver: string, semverFilter: string, tag: string}
  serviceAccountName: string
  url!: /^oci:///
  verify: *verify

HelmRepository:
  <<: *registry
  accessFrom: any
  interval: duration
  passCredentials: bool
  type: default|oci
  url!: string

HelmChart:
  <<: *chart
  accessFrom-: any
  interval~: duration
  sourceRef!: {apiVersion: string, kind!: HelmRepository|GitRepository|Bucket, name!: string}
  suspend: bool

Bucket:
  <<: *registry
  accessFrom-: any
  bucketName!: string
  endpoint!: string
  ignore: string
  interval~: duration
  prefix: string
  proxySecretRef: *name
  region: string
  serviceAccountName: string
  sts: {certSecretRef: *name, endpoint!: string, provider!: aws|ldap, secretRef: *name}

ArtifactGenerator:
  artifacts!:
    - copy!: [{exclude: [string], from!: "/^@[^/]+//", strategy: Overwrite|Merge|Extract, to!: "/^@artifact//"}]
      name!: string
      originRevision: /^@/
      revision: /^@/
  commonMetadata+: *metadata
  pathPattern+: string
  sources!: [{alias!: <=63, kind!: Bucket|GitRepository|OCIRepository|HelmChart|ExternalArtifact, name!: <=253,
    namespace: <=63}]

ImagePolicy:
  digestReflectionPolicy: Always|IfNotPresent|Never
  filterTags: {extract: string, pattern: string}
  imageRepositoryRef!: {name!: string, namespace: string}
  interval: duration
  policy!: {alphabetical: {order: asc|desc}, numerical: {order: asc|desc}, semver: {range!: string}}
  suspend: bool

ImageRepository:
  <<: *registry
  accessFrom: any
  exclusionList: [string]
  image!: string
  interval~: duration
  proxySecretRef: *name
  serviceAccountName: <=253

//! Walks a Flux repository and resolves its Kustomizations and HelmReleases.

pub mod fetch;

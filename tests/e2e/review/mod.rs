//! The review of a pull request, from the event to the comment.

mod action;
mod comments;
mod events;
mod gitea;
mod gitlab;
mod html;
mod immutable;
mod labels;
mod monorepo;
mod proposals;
mod scene;
mod tutorial;

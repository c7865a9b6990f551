//! The review of a pull request, from the event to the comment.

mod action;
mod comments;
mod events;
mod html;
mod immutable;
mod monorepo;
mod proposals;
mod scene;

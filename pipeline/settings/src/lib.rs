//! The settings of a fleet or a live run.
//!
//! Settings are layers of dotted [`Keys`]. From the bottom up: the deployment's pinned defaults, what was applied
//! to it, a home's keys, and the person's own. The first two are a [`Document`], of which a deployment has one.
//! The crates that define keys read their own types from it, so this one knows only each key's [`Scope`].

mod document;
mod keys;
mod released;
mod scope;

pub use document::{Document, MAX_BYTES};
pub use keys::{Difference, Keys, Unreadable, retain_known};
pub use scope::{Group, Scope, is_under, needs_a_stop};

//! The archive, through its public calls.

mod compaction;
mod erasure;
mod files;
mod holes;
mod released;
mod rig;

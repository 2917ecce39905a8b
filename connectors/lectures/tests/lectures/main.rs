//! The readers, on files as headsets and teachers save them.

mod answers;
mod edf;
mod eeg_table;
mod folder;

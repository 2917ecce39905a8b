//! The audit, from rows to a report.

mod attackers;
mod closed_forms;
mod devices;
mod fleets;
mod gate;
mod logs;
mod report;
mod simulated;
mod statement;

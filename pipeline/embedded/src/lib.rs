//! The driver that runs the stages in one process.

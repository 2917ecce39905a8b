//! Simulated homes and students.

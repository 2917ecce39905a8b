//! All that is secret: inference, learning and the task that runs them.

//! The driver that runs the stages on Kafka, exactly once.

//! Live homes, against a real Mosquitto and a real Kafka.

mod folder;
mod http;
mod mosquitto;
mod on_kafka;
mod one_process;
mod running;
mod setup;
mod story;

//! Live homes, against a real Mosquitto and a real Kafka.

mod folder;
mod http;
mod mosquitto;
mod mqtt;
mod mqtt_setup;
mod on_kafka;
mod running;
mod setup;
mod story;
mod winter;

//! `adaparl topics`, and the writer.

use adaparl_kafka::{Error, Writer, topics};
use adaparl_schemas::{Event, SensorEvent};

use super::broker::{self, OwnBroker};
use crate::sandbox::Sandbox;

#[test]
fn topics_are_created_once_and_checked_after() {
    let flags = broker::flags(&broker::config(broker::shared()));
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&format!("topics {flags}")).matches("created test-").count(), 9);
    assert_eq!(sandbox.run(&format!("topics {flags}")).matches("checked test-").count(), 9);
}

#[test]
fn a_writer_pushes_back_while_the_broker_is_away_and_loses_nothing() {
    let broker = OwnBroker::new();
    let mut config = broker::config(&broker.address);
    config.client.insert("queue.buffering.max.messages".into(), 3.into());
    topics::ensure(&config).unwrap();
    let writer = Writer::connect(&config).unwrap();
    let event = |time| SensorEvent { user: "flat".into(), time, body: Event::Tick {} };
    broker.kill();
    let acks = [0, 1, 2].map(|time| writer.try_send(&event(time)).unwrap());
    assert!(matches!(writer.try_send(&event(3)), Err(Error::Full)));
    broker.start();
    assert_eq!(acks.map(|ack| ack.wait().unwrap().offset), [0, 1, 2]);
    assert_eq!(broker::read::<SensorEvent>(&config, 3), [0, 1, 2].map(event));
}

//! `adaparl topics`, refusals at the start, and a broker's absence.

use adaparl_kafka::{Error, Writer};
use adaparl_schemas::{Action, Event, SensorEvent};

use super::broker::{self, OwnBroker};
use super::rig::{Rig, eventually};
use crate::probes::{LISTEN, Probes};
use crate::sandbox::Sandbox;

#[test]
fn a_worker_needs_its_topics_its_key_and_an_archive_of_its_own() {
    let (sandbox, flags) = (Sandbox::new(), broker::flags(&broker::config(broker::shared())));
    let refusal = |arguments: &str| sandbox.exits(2, &format!("{arguments} {flags}"));
    assert!(refusal("serve").contains("ADAPARL_KEY"));
    assert!(refusal("serve --stage archive --out archive").contains("run `adaparl topics`"));
    assert!(refusal("topics --set kafka.client.sasl.pasword=hunter2").contains("sasl.pasword"));
    assert!(
        !refusal(
            "topics --set kafka.client.security.protocol=hunter2x --set kafka.client.sasl.password=swordfish"
        )
        .contains("swordfish")
    );

    assert_eq!(sandbox.run(&format!("topics {flags}")).matches("created test-").count(), 14);
    assert_eq!(sandbox.run(&format!("topics {flags}")).matches("checked test-").count(), 14);
    sandbox.run("run --no-audit --set sim.days=1 --out results");
    assert!(refusal("serve --stage archive --out results").contains("holds other results"));
}

#[test]
fn with_no_broker_a_writer_pushes_back_and_a_worker_still_stops() {
    let broker = OwnBroker::new();
    let rig = Rig::new(&broker.address, "");
    let worker = rig.start("serve --out archive --set kafka.ticks=live --set time_zone=UTC");
    worker.wait_for("infer is ready");
    let mut config = rig.config.clone();
    config.client.insert("queue.buffering.max.messages".into(), 3.into());
    let writer = Writer::connect(&config).unwrap();

    // This one has committed before, and is idle throughout.
    let other = Rig::new(&broker.address, "--set sim.users=1 --set sim.days=1");
    let idle = other.start(&format!("serve --stage infer,decide {LISTEN}"));
    let probes = Probes::of(|| idle.log());
    other.run("send");
    broker::read::<Action>(&other.config, 240);

    broker.kill();
    let event = |time| SensorEvent { user: "flat".into(), time, body: Event::Tick {} };
    let acks = [0, 1, 2].map(|time| writer.try_send(&event(time)).unwrap());
    assert!(matches!(writer.try_send(&event(3)), Err(Error::Full)));
    worker.stop();
    eventually("the idle worker to miss its broker", || !probes.is_ready());
    assert_eq!(probes.get("/livez").0, 200);
    broker.start();
    let [first, second, third] = acks.map(|ack| ack.wait().unwrap().offset);
    assert_eq!([second, third], [first + 1, first + 2]);
    other.run("send --set sim.start=2026-01-06");
    broker::read::<Action>(&other.config, 480);
    eventually("readiness", || probes.is_ready());
}

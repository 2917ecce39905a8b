//! What a fleet does when it is told nothing.

use adaparl_edge::AppName;
use adaparl_kafka::Writer;
use adaparl_schemas::{Action, Event, Reading, SensorEvent, Value};

use super::broker;
use super::rig::Rig;

#[test]
fn serve_and_send_take_the_advised_policy_and_keep_the_archive_private() {
    let rig = Rig::new(broker::shared(), "--set sim.users=1 --set sim.days=1");
    rig.run(&format!("run --no-audit --out advised --policy {}", AppName::Thermostat.advised_policy()));
    rig.run("send");
    let worker = rig.start("serve --out archive");
    rig.wait_for_archive(240);
    worker.stop();
    assert_eq!(rig.rows::<Action>("archive"), rig.rows::<Action>("advised"));
    rig.sandbox.assert_private("archive");
}

#[test]
fn a_new_fleet_with_live_ticks_must_name_its_zone() {
    let rig = Rig::new(broker::shared(), "--set kafka.ticks=live");
    assert!(rig.exits(2, "serve --stage infer,decide").contains("time_zone must be given"));
    rig.start("serve --stage infer,decide --set time_zone=UTC").wait_for("infer is ready");
}

#[test]
fn a_sensor_with_no_known_role_is_reported() {
    let rig = Rig::new(broker::shared(), "");
    let body =
        Event::Reading(Reading { sensor: "0x00158d0001".into(), role: None, value: Value::Switch(true) });
    let event = SensorEvent { user: "flat".into(), time: 1_767_571_200_000, body };
    Writer::connect(&rig.config).unwrap().try_send(&event).unwrap().wait().unwrap();
    rig.start("serve --stage infer").wait_for("the sensor \"0x00158d0001\" has no known role");
}

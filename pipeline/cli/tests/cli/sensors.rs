//! `adaparl sensors`.

use crate::sandbox::Sandbox;

#[test]
fn every_sensor_is_shown_with_its_role_its_reason_and_its_health() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "flat.csv",
        "time,sensor,value,device_class,unit
2026-01-05T07:00:00Z,device_tracker.tablet,home,,
2026-01-05T07:30:00Z,binary_sensor.x1,on,motion,
2026-01-05T07:31:00Z,kitchen_light,1,,lx
2026-01-05T07:32:00Z,=M08,on,,
2026-01-05T08:00:00Z,front_door,on,,
2026-01-05T08:00:10Z,front_door,off,,
2026-01-05T12:00:00Z,mat,off,,
",
    );
    let printed = sandbox.run("sensors flat.csv --set sensors.mat=bed");
    for words in [
        "flat,binary_sensor.x1,other,its source declares what it measures,1,no fault found",
        "flat,device_tracker.tablet,presence,its domain in Home Assistant,1,\"has stayed at home",
        "flat,front_door,entrance,`front_door` in its name,2,no fault found",
        ",mat,bed,[sensors] in the config,0,no reading before the last step",
        ",kitchen_light,ignore,its source declares what it measures,0,not read",
        ",'=M08,ignore,nothing suggests a role,0,not read",
        "away, with probability 0.",
        "The last activity was \"front_door\" at 2026-01-05T08:00:00Z.",
    ] {
        assert!(printed.contains(words), "{words}: {printed}");
    }
    let earlier = sandbox.run("sensors flat.csv --at 2026-01-05T07:45Z");
    assert!(earlier.contains("\"device_tracker.tablet\" is on, and is believed."), "{earlier}");
}

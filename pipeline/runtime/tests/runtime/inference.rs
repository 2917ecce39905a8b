//! Each kind of evidence reaches the decision. The filter has its own tests in `edge`.

use adaparl_edge::EdgeConfig;

use crate::home::Home;

#[test]
fn scenes_give_their_states() {
    for (scene, script, clock, state) in [
        ("cooking", "18:00 kitchen, 18:02 fridge", "18:03", "working"),
        ("leaving", "08:00 kitchen, 08:01 front_door, 08:01:10 hall", "08:05", "away"),
        ("the phone left", "07:00 phone on, 08:00 sofa, 08:10 phone off", "08:11", "away"),
        ("a wearable knows best", "14:00 kitchen, 14:01 activity sleeping", "14:02", "sleeping"),
    ] {
        let mut home = Home::new(&EdgeConfig::default());
        home.play(script);
        assert_eq!(home.decision(clock).state.as_deref(), Some(state), "{scene}");
    }
}

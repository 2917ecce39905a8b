//! Everyday scenes, and the state that each should give.

use adaparl_edge::EdgeConfig;

use crate::home::Home;

#[test]
fn scenes_give_their_states() {
    for (scene, script, clock, state) in [
        ("cooking", "18:00 kitchen, 18:02 fridge", "18:03", "working"),
        ("leaving", "08:00 kitchen, 08:01 front_door, 08:01:10 hall", "08:05", "away"),
        ("coming home", "08:00 front_door, 17:00 front_door, 17:01 sofa", "17:03", "relaxed"),
        ("straight to the sofa", "00:00 sofa off, 01:00 bed, 15:00 sofa on", "15:30", "relaxed"),
        ("and still there a step later", "00:00 sofa off, 01:00 bed, 15:00 sofa on", "15:36", "relaxed"),
        ("the post comes", "08:00 front_door, 11:00 front_door", "11:01", "away"),
        (
            "a sensor misfires in an empty home",
            "08:00 front_door, 12:00 kitchen, 12:01 hall",
            "12:02",
            "away",
        ),
        (
            "the door missed the return",
            "08:00 front_door, 17:00 hall, 17:01 kitchen, 17:02 fridge",
            "17:03",
            "working",
        ),
        ("the door missed the leaving", "10:00 kitchen", "13:00", "away"),
        ("a still night in bed", "00:00 bed off, 23:00 bed on", "29:00", "sleeping"),
        ("a night with no bed sensor", "23:00 toilet", "27:00", "sleeping"),
        (
            "back to bed",
            "00:00 bed off, 00:10 bed on, 03:00 bed off, 03:01 toilet, 03:04 bed on",
            "03:07",
            "sleeping",
        ),
        (
            "one leaves while another sleeps",
            "00:00 bed off, 00:10 bed on, 06:30 kitchen, 07:00 front_door",
            "07:30",
            "sleeping",
        ),
        (
            "one cooks while another sits",
            "17:00 sofa off, 17:10 sofa on, 18:00 stove, 18:02 stove, 18:04 stove, 18:06 stove, 18:08 stove, 18:10 stove",
            "18:04:30",
            "working",
        ),
        ("a late film", "00:00 bed off, 00:00 sofa off, 21:00 sofa on", "25:30", "relaxed"),
        ("a bag on the sofa", "07:00 sofa off, 07:30 sofa on, 08:00 front_door", "09:00", "away"),
        ("a stuck bed", "00:00 bed off, 00:10 bed on", "20:00", "away"),
        ("a bed that only pulses", "06:00 bed on, 07:00 kitchen, 08:00 front_door", "09:00", "away"),
        ("the phone left", "07:00 phone on, 08:00 sofa, 08:10 phone off", "08:11", "away"),
        ("the phone stayed", "07:00 phone on, 08:00 front_door", "12:00", "relaxed"),
        ("a wearable knows best", "14:00 kitchen, 14:01 activity sleeping", "14:02", "sleeping"),
    ] {
        let mut home = Home::new(&EdgeConfig::default());
        home.play(script);
        assert_eq!(home.decision(clock).state, state, "{scene}");
    }
}

//! The forms of a CASAS log, in made-up lines.

use adaparl_files::FileFormat;
use adaparl_schemas::Role;

use crate::fixture::*;

#[test]
fn of_two_names_the_more_telling_gives_the_role() {
    let text = "2026-01-05 01:00:00.25 Bedroom Closet ON Sleep
2026-01-05 02:00:00 Bedroom Bed ON Sleep
2026-01-05 08:00:00.1 LoungeChair LivingRoom OFF Watch_TV
2026-01-05 09:00:00.1 D001 FrontDoor OPEN Leave_Home
2026-01-05 10:00:00.1 LS001 Ignore 28 Other_Activity
";
    let recording = open(text);
    assert_eq!(
        bodies(&recording, 0),
        [
            "Bedroom:bedroom=on",
            "label=sleeping",
            "Bedroom Bed:bed=on",
            "LoungeChair:seat=off",
            "label=relaxed",
            "D001 FrontDoor:entrance=on",
            "label=away",
            "label=unknown",
        ]
    );
    assert_eq!(recording.users()[0].first, millis("2026-01-05T01:00:00.250Z"));
    assert_eq!(recording.facts().files[0].format, FileFormat::Casas);
    assert!(recording.facts().unmapped_labels.is_empty());
}

#[test]
fn one_name_is_read_with_any_separator() {
    for line in [
        "2026-01-05 07:00:00.5\tBedroomABed\tON\t\r\n",
        "2026-01-05,07:00:00.5,BedroomABed,ON\n",
        "My flat\n\"2026/01/05 07:00:00.5\";\"BedroomABed\";\"ON\"\n",
    ] {
        assert_eq!(transcript(&open(line)), ["home 2026-01-05T07:00:00.5Z BedroomABed:bed=on"], "{line}");
    }
}

#[test]
fn an_activity_lasts_from_begin_to_end_and_an_absence_until_the_next() {
    let mut options = options();
    options.sensors.0.insert("M*".into(), Role::Other);
    options.labels.insert("Eat".into(), "working".into());
    let notes = ["Eat begin", "", "Eat end", "Leave_Home=\"begin\"", "Leave_Home=\"end\"", "Juggle begin"];
    let lines =
        notes.iter().enumerate().map(|(hour, note)| format!("2026-01-05\t0{hour}:00:00\tM08\tON\t{note}\n"));
    let recording = open_with(String::from_iter(lines), &options).unwrap();
    assert_eq!(
        Vec::from_iter(transcript(&recording).into_iter().filter(|line| line.contains("label"))),
        [
            "home 2026-01-05T00:00:00Z label=working",
            "home 2026-01-05T02:00:00Z label=unknown",
            "home 2026-01-05T03:00:00Z label=away",
            "home 2026-01-05T05:00:00Z label=unknown",
        ]
    );
    assert_noted(&recording.notes(), &["\"Juggle\"", "line 6"]);
}

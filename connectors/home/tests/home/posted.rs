use adaparl_home::sense::{BadBody, MAX_READINGS, Posted, Refusal, read_posted};
use adaparl_schemas::{Role, Value};

use crate::sense::readings;
use crate::{MINUTE, START, flat};

fn post(body: &str) -> Result<Posted, BadBody> {
    let homes =
        flat("unit = 'F'\ntime_zone = 'Europe/Berlin'\nsensors = { garage = 'ignore', c = 'control' }");
    read_posted(homes.get("flat").unwrap(), body.as_bytes(), START)
}

#[test]
fn an_array_and_json_lines_give_the_same_readings_in_order_of_time() {
    let lines = [
        r#"{"sensor":"room_temperature","value":69.8}"#,
        r#"{"time":"2027-01-15 08:58","sensor":"bed","value":false,"user":"flat","label":"working"}"#,
        r#"{"time":1799999940,"sensor":"vote","value":"too_cold"}"#,
        r#"{"sensor":"garage","value":"on"}"#,
    ];
    for body in [format!("\u{feff}{}\r\n\r\n", lines.join("\r\n")), format!(" [{}]", lines.join(","))] {
        let Posted { events, refused } = post(&body).unwrap();
        assert_eq!(refused, []);
        assert_eq!(events.iter().map(|event| (event.time - START) / MINUTE).collect::<Vec<_>>(), [-2, -1, 0]);
        let [off, cold, air] = [Value::Switch(false), Value::Number(-1.0), Value::Number(21.0)];
        assert_eq!(readings(events), [(Role::Bed, off), (Role::Vote, cold), (Role::Temperature, air)]);
    }
}

#[test]
fn an_unusable_reading_is_named_and_the_others_are_kept() {
    let Posted { events, refused } = post(
        r#"{"sensor":"bed","value":"maybe"} {"sensor":"bed","value":"on"} {"sensor":"M08","value":1}
           {"sensor":"bed","value":1,"time":"noon"} {"sensor":"","value":1} {"sensor":"c","value":"applied"}
           {"sensor":"activity","value":"dancing"}"#,
    )
    .unwrap();
    assert_eq!(events.len(), 1);
    let (kind, role) = (Refusal::WrongKind, Refusal::NoRole);
    assert_eq!(refused, [(1, kind), (3, role), (4, Refusal::Time), (5, Refusal::Name), (6, role), (7, kind)]);
}

#[test]
fn a_body_that_is_not_readings_is_refused_whole() {
    let deep = "[".repeat(500_000);
    for (body, words) in [
        ("", "no reading"),
        ("{\"sensor\":\"bed\",\"value\":1}\n{\"sensor\":\"bed\"}", "needs a `sensor` and a `value`"),
        (r#"{"sensor":"bed","value":1,"tme":0}"#, "unknown field `tme`"),
        (r#"{"sensor":"bed","value":1,"user":"next-door"}"#, "not for this home"),
        (&deep, "line 1 column"),
        (&format!(r#"{{"sensor":"bed","value":{deep}"#), "expected text, a number"),
        (&format!(r#"{{"extra":{deep}"#), "unknown field"),
        (&r#"{"sensor":"bed","value":1}"#.repeat(MAX_READINGS + 1), "5000 readings"),
    ] {
        let refusal = post(body).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}

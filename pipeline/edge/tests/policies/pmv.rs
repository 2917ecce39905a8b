//! The predicted mean vote against published cases.

use std::io::Write;

use adaparl_edge::apps::thermostat::{Conditions, pmv};
use serde_json::Value;

#[test]
fn it_meets_the_examples_in_annex_d_of_iso_7730() {
    for (air, radiant, air_speed, humidity, met, clo, expected) in [
        (22.0, 22.0, 0.1, 60.0, 1.2, 0.5, -0.75),
        (27.0, 27.0, 0.1, 60.0, 1.2, 0.5, 0.77),
        (27.0, 27.0, 0.3, 60.0, 1.2, 0.5, 0.44),
        (23.5, 25.5, 0.1, 60.0, 1.2, 0.5, -0.01),
        (19.0, 19.0, 0.1, 40.0, 1.2, 1.0, -0.60),
        (27.0, 27.0, 0.3, 60.0, 1.6, 0.5, 0.95),
    ] {
        let vote = pmv(Conditions { air, radiant, air_speed, humidity, met, clo });
        assert!((vote - expected).abs() < 0.015, "{vote} is not {expected}");
    }
}

#[test]
fn it_meets_tartarinis_validation_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/pmv/ts_pmv_ppd.json");
    let Ok(table) = std::fs::read(path) else {
        // Straight to the stream, since the test harness would swallow `eprintln!`.
        return std::io::stderr()
            .write_all(b"NOT RUN: a check that needs the PMV validation table\n")
            .unwrap();
    };
    let table: Value = serde_json::from_slice(&table).unwrap();
    let mut checked = 0;
    for case in table["data"].as_array().unwrap() {
        let inputs = &case["inputs"];
        let number = |name: &str| inputs[name].as_f64();
        let numbers = ["tdb", "tr", "vr", "rh", "met", "clo"].map(number);
        let is_iso = inputs["standard"].as_str().is_none_or(|name| name.eq_ignore_ascii_case("iso"))
            && inputs["units"].is_null();
        if let (
            [Some(air), Some(radiant), Some(air_speed), Some(humidity), Some(met), Some(clo)],
            Some(expected),
            true,
        ) = (numbers, case["outputs"]["pmv"].as_f64(), is_iso)
        {
            let vote = pmv(Conditions { air, radiant, air_speed, humidity, met, clo });
            assert!((vote - expected).abs() <= 0.1, "{inputs} gives {vote}, not {expected}");
            checked += 1;
        }
    }
    assert!(checked >= 12, "only {checked} cases");
}

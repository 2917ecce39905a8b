//! Readings that bring no ticks, some of them with wrong dates.

use adaparl_edge::{DAY, Delivery, EdgeConfig, Outbox, Stage};
use adaparl_schemas::{Event, Observation, Reading, Record, SensorEvent, Value};
use rand::{RngExt, SeedableRng};

use crate::home::edge;

const STEP: i64 = 360_000;
const START: i64 = 20_458 * DAY;

/// The steps that `infer` decides, if each reading comes at the `arrival` of its place in the list.
fn steps(readings: &[(i64, &str)], arrival: impl Fn(usize) -> i64) -> Vec<i64> {
    let (mut task, mut out) = (edge(&EdgeConfig::default()).task(Stage::Infer), Outbox::default());
    for (place, &(time, sensor)) in readings.iter().enumerate() {
        let reading = Reading { sensor: sensor.into(), role: None, value: Value::Switch(place % 3 > 0) };
        let event = SensorEvent { user: "flat".into(), time, body: Event::Reading(reading) };
        let how = Delivery { moves_time: Some(arrival(place)), ..Delivery::default() };
        task.deliver(b"flat", adaparl_edge::Input::Event(event.clone(), &event.encode()), how, &mut out)
            .unwrap();
    }
    out.iter().map(|output| Observation::decode(output.value.unwrap()).unwrap().time / STEP).collect()
}

fn life(count: i64) -> Vec<(i64, &'static str)> {
    (0..count)
        .map(|place| (START + place * 1_000_000, ["bed", "kitchen_motion"][place as usize % 2]))
        .collect()
}

#[test]
fn a_wrong_date_releases_no_step_and_costs_none() {
    let mut random = rand::rngs::StdRng::seed_from_u64(1);
    for _ in 0..300 {
        let (mut readings, is_live) = (life(120), random.random_bool(0.5));
        let times = Vec::from_iter(readings.iter().map(|(time, _)| *time));
        let expected = steps(&readings, |_| START + 400 * DAY);
        // By the broker's clock, even a few hours ahead are known to be wrong.
        let errors =
            [100 * DAY, 2 * DAY, 300 * DAY, -100 * DAY, -START, if is_live { DAY / 8 } else { 3 * DAY }];
        let (place, error) = (random.random_range(0..110), errors[random.random_range(0..errors.len())]);
        let place = if error.abs() < DAY || error == -100 * DAY { place.max(1) } else { place };
        let repeats = if place == 0 { 1 } else { random.random_range(1..4) };
        for later in 0..repeats {
            readings.insert(place + later, (times[place] + error + later as i64, "sofa"));
        }
        let arrival = |own: usize| if is_live { times[own.min(119)] } else { START + 400 * DAY };
        assert_eq!(steps(&readings, arrival), expected, "{error} at {place}, live: {is_live}");
    }
}

#[test]
fn the_steps_of_a_true_silence_are_all_decided() {
    for sensors in [["bed", "kitchen_motion"], ["bed", "bed"]] {
        let gaps = |place: i64| [10, 11, 30].iter().filter(|&&after| place > after).count() as i64 * 5 * DAY;
        let readings = Vec::from_iter(
            (0..60).map(|place| (START + place * STEP + gaps(place), sensors[place as usize % 2])),
        );
        let found = steps(&readings, |_| START + 400 * DAY);
        assert!(found.iter().copied().eq(found[0]..found[0] + 59 + 15 * 240), "{sensors:?}");
    }
}

#[test]
fn a_hub_whose_clock_is_months_ahead_for_a_while_silences_nobody() {
    let mut readings = life(60);
    let times = Vec::from_iter(readings.iter().map(|(time, _)| *time));
    readings[20..30].iter_mut().for_each(|(time, _)| *time += 100 * DAY);
    let found = steps(&readings, |place| times[place]);
    let future = found.iter().filter(|&&step| step * STEP > START + DAY).count();
    assert!(future < 30 && found.last() == steps(&life(60), |place| times[place]).last(), "{future}");
}

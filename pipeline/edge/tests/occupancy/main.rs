//! The occupancy filter, in everyday scenes and beside sensors that mislead.

use adaparl_edge::apps::thermostat::State;
use adaparl_edge::apps::thermostat::occupancy::{Health, Model, Occupancy, likeliest};
use adaparl_schemas::Role;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MINUTE: i64 = 60_000;
const DAY: i64 = 1440 * MINUTE;
const STEP: i64 = 6 * MINUTE;

/// A filter that is stored and read back before every estimate.
struct Home {
    filter: Occupancy,
    names: Vec<String>,
    /// Where scripts' clocks start.
    midnight: i64,
    due: i64,
}

impl Home {
    fn new() -> Self {
        Self { filter: Occupancy::default(), names: Vec::new(), midnight: 0, due: 97_000 }
    }

    fn at(&self, clock: &str) -> i64 {
        let parts = clock.split(':').map(|part| part.parse::<i64>().unwrap());
        self.midnight + parts.zip([60 * MINUTE, MINUTE, 1000]).map(|(count, unit)| count * unit).sum::<i64>()
    }

    fn step(&mut self) -> [f32; 4] {
        self.filter = postcard::from_bytes(&postcard::to_stdvec(&self.filter).unwrap()).unwrap();
        let hour = (self.due % DAY) as f64 / DAY as f64 * 24.0;
        self.due += STEP;
        self.filter.estimate(Model::fitted(), self.due - STEP, hour)
    }

    fn wait_until(&mut self, time: i64) {
        while self.due < time {
            self.step();
        }
    }

    fn switch(&mut self, name: &str, on: bool, time: i64) {
        self.wait_until(time);
        let number = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        });
        self.filter.switch(Model::fitted(), number as u8, Role::guess(name).unwrap(), on, time);
    }

    fn play(&mut self, script: &str) {
        for entry in script.split(',') {
            let words: Vec<&str> = entry.split_whitespace().collect();
            let values = words.get(2).map_or(vec![true, false], |&word| vec![word == "on"]);
            values.into_iter().for_each(|on| self.switch(words[1], on, self.at(words[0])));
        }
    }

    fn state(&mut self, clock: &str) -> State {
        self.wait_until(self.at(clock));
        likeliest(self.step())
    }

    fn health(&self, name: &str) -> Health {
        let diagnosis =
            self.filter.diagnose(Model::fitted(), |number| self.names[usize::from(number)].as_str().into());
        diagnosis.health.into_iter().find(|(known, _)| known == name).unwrap().1
    }
}

#[test]
fn scenes_give_their_states() {
    for line in include_str!("scenes.txt").lines().filter(|line| !line.starts_with('#')) {
        let [scene, script, clock, state] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let mut home = Home::new();
        home.play(script);
        assert_eq!(home.state(clock).name(), state, "{scene}");
    }
}

#[test]
fn a_sensor_that_fires_while_everyone_is_out_comes_to_count_for_less() {
    let third_afternoon = |has_pet: bool| {
        let mut home = Home::new();
        for day in 0..3 {
            home.midnight = day * DAY;
            home.play("07:00 kitchen, 07:30 living, 08:00 front_door");
            for hour in (9..16).filter(|_| has_pet) {
                home.play(&format!("{hour}:00 living, {hour}:15 living, {hour}:30 living, {hour}:45 living"));
            }
            if day < 2 {
                home.play("17:00 front_door, 17:01 kitchen, 17:30 living, 18:00 living, 22:00 bedroom");
            }
        }
        (home.state("16:00"), home.health("living"), home.health("kitchen"))
    };
    assert_eq!(third_afternoon(false), (State::Away, Health::Sound, Health::Sound));
    let (state, living, kitchen) = third_afternoon(true);
    assert!(matches!(living, Health::FiresWhileEmpty(rate) if (1.5..4.0).contains(&rate)), "{living}");
    assert_eq!((state, kitchen), (State::Away, Health::Sound));
}

#[test]
fn a_home_learns_whether_a_bed_that_stays_pressed_holds_a_second_sleeper() {
    let last_morning = |afterwards: &str| {
        let mut home = Home::new();
        for day in 0..5 {
            home.midnight = day * DAY;
            home.play("00:00 bed off, 00:30 bed on, 06:30 kitchen, 07:00 front_door");
            if day < 4 {
                home.play(afterwards);
            }
        }
        (home.state("08:30"), home.health("bed"))
    };
    let shared = "09:00 bed off, 09:01 kitchen, 09:30 front_door, 17:00 front_door, 17:01 kitchen";
    assert_eq!(last_morning(shared), (State::Sleeping, Health::Sound));
    assert_eq!(last_morning("17:00 front_door, 17:01 kitchen"), (State::Away, Health::Stuck));
}

#[test]
fn a_tracker_that_sits_through_an_absence_is_not_believed_after_a_blip() {
    let mut home = Home::new();
    home.play("07:00 tracker on, 08:00 front_door, 10:00 tracker off, 10:01 tracker on");
    assert_eq!((home.state("10:02"), home.health("tracker")), (State::Away, Health::NeverLeaves));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn whatever_the_switches_say_the_estimate_is_a_distribution(
        events in prop::collection::vec((0..8usize, any::<bool>(), prop_oneof![0..MINUTE, 0..DAY / 4]), 1..100),
    ) {
        let names = ["bed", "bedroom", "sofa", "living", "kitchen", "hall", "front_door", "phone"];
        let (mut home, mut now) = (Home::new(), 0);
        for (sensor, on, span) in events {
            now += span;
            home.switch(names[sensor], on, now);
            let probabilities = home.step();
            now = now.max(home.due - STEP);
            prop_assert!(probabilities.iter().all(|share| (0.0..=1.001).contains(share)));
            prop_assert!((probabilities.iter().sum::<f32>() - 1.0).abs() < 1e-3);
        }
    }
}

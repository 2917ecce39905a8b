//! What only a fleet shows, and what the eavesdropper knows anyway.

use adaparl_audit::GateOutcome::{Failed, Passed, Undecided};
use adaparl_audit::{AuditReport, GateOutcome, GateRule, Options, Verdict};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::devices::{DAYS, Device, LEFT_OUT, TUNED_ON};
use crate::logs::{audited, audited_table, gate, json, lines};
use crate::simulated::{DAY, Life, cold_holiday, noise, programme, set_point, shows_state};

fn fleet_gate() -> Options {
    Options { gate: GateRule::Fleet, ..gate(0.2, Some("away")) }
}

fn outcome(report: &AuditReport) -> GateOutcome {
    report.gate().unwrap().outcome
}

fn log_of(users: u64, days: usize, channel: impl Fn(u64, &mut Life) -> Vec<f64>) -> String {
    (0..users)
        .map(|user| lines(&format!("u{user}"), &Life::new(user, days).decisions(|life| channel(user, life))))
        .collect()
}

#[test]
fn a_drawn_device_fails_where_it_leaks_much_and_not_where_it_follows_a_stranger() {
    let drawn = |links| {
        (0..)
            .map(move |seed| Device::draw(seed, links))
            .filter(|device| device.users == 1.0 && device.true_advantage() > 0.8)
    };
    for device in drawn(&TUNED_ON[..]).take(2).chain(drawn(&LEFT_OUT).take(2)) {
        let audit = |device: &Device| {
            let ((log, signals), mut options) = (device.log(0..8, DAYS), fleet_gate());
            options.log.columns = signals.iter().map(|&signal| ("action".into(), signal.into())).collect();
            outcome(&audited_table(&log, &options))
        };
        assert_eq!(audit(&device), Failed, "{device:?}");
        assert_ne!(audit(&device.clone().harmless()), Failed, "{device:?}");
    }
}

#[test]
fn a_meters_register_gives_absences_away() {
    let register = |life: &mut Life| {
        let mut total = 48_211.0;
        life.each(|step, away, draw| {
            total += 0.035
                + if away || !(28..92).contains(&(step % DAY)) {
                    0.0
                } else {
                    (0.02 + 200.0 * draw).round() / 1000.0
                };
            (total * 1000.0f64).round() / 1000.0
        })
    };
    assert!(Life::new(0, 35).score(register).figures.advantage_for(Some("away")).unwrap().value > 0.9);
}

#[test]
fn faint_steps_down_and_up_in_a_rough_walk_mark_the_absence_between_them() {
    let flow = |life: &mut Life| {
        let mut walk = 50.0;
        life.each(|_, away, draw| {
            walk += 1.4 * (draw - 0.5);
            (10.0 * (walk - 1.5 * f64::from(away))).round() / 10.0
        })
    };
    let found = [0, 1, 2, 3]
        .map(|user| Life::new(user, 35).score(flow).figures.advantage_for(Some("away")).unwrap().value);
    assert!(found.iter().all(|&found| found > 0.7), "{found:?}");
}

#[test]
fn one_shared_trip_makes_no_housemates() {
    let log = log_of(4, 35, |user, life| {
        let mut actions = programme(life);
        life.away[9 * DAY..10 * DAY].iter_mut().for_each(|away| *away |= user < 2);
        actions[9 * DAY..10 * DAY].iter_mut().filter(|_| user == 0).for_each(|action| *action = 12.0);
        actions
    });
    assert!(audited(&log, &fleet_gate()).scores().unwrap()[1].attackers.is_empty());
}

#[test]
fn a_fifth_of_the_homes_who_show_their_trips_fail_the_fleet() {
    let log = |shows: fn(u64) -> bool| {
        log_of(50, 35, |user, life| {
            let cold = cold_holiday(life, 2);
            if shows(user) { cold } else { programme(life) }
        })
    };
    let report = audited(&log(|user| user % 5 == 0), &fleet_gate());
    assert_eq!(outcome(&report), Failed);
    assert!((0.2..0.35).contains(&report.gate().unwrap().share_high));
    assert_eq!(outcome(&audited(&log(|_| false), &fleet_gate())), Passed);
}

#[test]
fn a_leak_in_one_season_does_not_pass() {
    let in_spring = |life: &mut Life| {
        let mut actions = noise(life);
        actions[60 * DAY..95 * DAY].copy_from_slice(&shows_state(life)[60 * DAY..95 * DAY]);
        actions
    };
    assert_eq!(Life::new(0, 280).score(in_spring).gate(0.2, Some("away")), Failed);
}

#[test]
fn actions_that_show_a_housemate_fail_for_the_housemate() {
    let log = log_of(
        6,
        35,
        |user, life| if user == 0 { shows_state(&mut Life::new(1, 35)) } else { programme(life) },
    );
    let report = audited(&log, &fleet_gate());
    assert_eq!(
        Vec::from_iter(report.gate().unwrap().users.iter().map(|&user| user == Failed)),
        [false, true, false, false, false, false]
    );
    assert!(json(&report)["findings"]["advice"].to_string().contains("another's state"));
}

#[test]
fn what_is_given_goes_to_the_baseline_and_hides_no_real_leak() {
    let table = |leaks: bool| {
        let (mut random, mut table) = (ChaCha8Rng::seed_from_u64(1), "time,action,shift,state\n".to_owned());
        for day in 0..42 {
            let (shift, out) = (random.random_range(0..3), random.random_range(0..DAY - 12));
            let start = 8 + 28 * shift + random.random_range(0..4);
            for step in 0..DAY {
                let away = (start..start + 28).contains(&step) || (out..out + 12).contains(&step);
                let low = if leaks { away } else { (8 + 28 * shift..38 + 28 * shift).contains(&step) };
                let (time, name) =
                    (1_767_571_200 + 900 * (day * DAY + step), ["early", "day", "late"][shift]);
                table += &format!(
                    "{time},{},{},{}\n",
                    set_point(low),
                    if step == 0 { name } else { "" },
                    if away { "away" } else { "home" }
                );
            }
        }
        table
    };
    let audit = |leaks, role: &str| {
        let mut options = gate(0.2, Some("away"));
        options.log.columns = vec![(role.into(), "shift".into())];
        audited_table(&table(leaks), &options)
    };
    assert_eq!([outcome(&audit(false, "ignore")), outcome(&audit(true, "given"))], [Failed, Failed]);
    assert_eq!(audit(false, "given").scores().unwrap()[0].figures.verdict, Verdict::NoLeakFound);
}

#[test]
fn homes_are_linked_by_distinct_programmes_and_not_by_equal_ones() {
    let linkability = |own: usize| {
        let log = log_of(10, 14, |user, life| {
            life.each(|step, _, _| set_point((24 + own * user as usize..70).contains(&(step % DAY))))
        });
        let fleet = &json(&audited(&log, &Options::default()))["fleet"];
        ["linkability", "linkability_by_chance"].map(|name| (fleet[name].as_f64().unwrap() * 100.0).round())
    };
    assert_eq!([linkability(0), linkability(1)], [[10.0, 10.0], [100.0, 10.0]]);
}

#[test]
fn a_users_scores_are_the_same_alone_in_a_shard_and_in_the_whole_audit() {
    let log = log_of(5, 14, |_, life| {
        life.each(|_, away, draw| set_point(if draw < 0.3 { away } else { draw > 0.65 }))
    });
    let of_u1 = |options: Options| {
        audited(&log, &options).scores().unwrap().iter().find(|score| score.user == "u1").cloned()
    };
    let whole = of_u1(Options::default());
    assert_eq!(of_u1(Options { users: vec!["u1".into()], ..Options::default() }), whole);
    assert_eq!(
        ["0/2", "1/2"]
            .into_iter()
            .find_map(|shard| of_u1(Options { shard: shard.parse().ok(), ..Options::default() })),
        whole
    );
}

#[test]
fn with_no_zone_a_clock_change_leaves_a_programme_undecided_and_a_real_leak_fails() {
    // The log starts on 9 March, and Europe's clocks go forward on its 21st day.
    let log = |channel: fn(&mut Life) -> Vec<f64>| {
        let mut life = Life::new(0, 42);
        (0..42 * DAY).for_each(|step| {
            life.away[step] = (32..70).contains(&(step % DAY)) || life.away[step] && step / DAY % 7 == 5
        });
        let mut rows = life.decisions(channel);
        rows.iter_mut().for_each(|row| row.time += 63 * 86_400_000);
        rows[20 * DAY + 8..].iter_mut().for_each(|row| row.time -= 3_600_000);
        rows.drain(20 * DAY + 8..20 * DAY + 12);
        lines("a", &rows)
    };
    let unknown = audited(&log(programme), &gate(0.2, Some("away")));
    assert!(outcome(&unknown) == Undecided && unknown.gate().unwrap().message.contains("set time_zone"));
    assert_eq!(outcome(&audited(&log(shows_state), &gate(0.2, Some("away")))), Failed);
    let mut known = gate(0.2, Some("away"));
    known.log.time_zone = jiff::tz::TimeZone::get("Europe/London").ok();
    assert_eq!(outcome(&audited(&log(programme), &known)), Passed);
}

#[test]
fn a_total_leak_fails_although_a_fifth_of_the_labels_are_wrong() {
    let mislabelled = |life: &mut Life| {
        let actions = shows_state(life);
        life.away = life
            .each(|_, away, draw| f64::from(away != (draw < 0.2)))
            .into_iter()
            .map(|away| away > 0.0)
            .collect();
        actions
    };
    let outcomes = [0, 1, 2, 3].map(|user| Life::new(user, 35).score(mislabelled).gate(0.2, Some("away")));
    assert!(!outcomes.contains(&Passed) && outcomes[1..] == [Failed; 3], "{outcomes:?}");
}

//! What the policies do for simulated people.

use std::sync::Arc;

use adaparl_audit::Provenance;
use adaparl_compare::{CompareConfig, Comparison, Limit, Lives, Study, use_papers_settings};
use adaparl_edge::PolicyName::{self, Adaparl, Follow, None as Unprotected, Random, Schedule, Shield, Timer};
use adaparl_edge::apps::thermostat::{ComfortConfig, HouseKind, ThermostatConfig};
use adaparl_edge::cloud::CloudConfig;
use adaparl_edge::{AppName, Edge, EdgeConfig, SecretKey};
use adaparl_schemas::{Decision, Measure};
use adaparl_sim::{Signal, SimConfig, Simulation};
use adaparl_sources::Source;
use serde_json::Value;

#[derive(Default)]
struct Experiment {
    edge: EdgeConfig,
    sim: SimConfig,
    compare: CompareConfig,
    cloud: CloudConfig,
    limit: Limit,
    last_seed: u64,
}

impl Experiment {
    /// One occupant of medium regularity.
    fn in_house(house: HouseKind, days: u32) -> Self {
        let mut experiment = Self::default();
        (experiment.edge.thermostat.house, experiment.edge.thermostat.comfort) = (house, ComfortConfig::PMV);
        (experiment.sim.days, experiment.sim.users) = (days, Some(1));
        experiment.sim.home.occupants.remove(0);
        experiment
    }

    fn in_class(days: u32) -> Self {
        let mut experiment = Self::default();
        (experiment.edge.app, experiment.sim.days) = (AppName::Classroom, days);
        experiment.sim = experiment.sim.for_sweeps();
        experiment
    }

    fn parts(&self, seed: u64) -> (Edge, Source) {
        let edge = Edge::new(&self.edge, SecretKey::from_seed(0)).unwrap();
        let source =
            Source::Simulated(Simulation::new(&self.sim, &self.edge, edge.shape(), seed, None).unwrap());
        (edge, source)
    }

    fn report(&self, policies: &[PolicyName]) -> Value {
        let [zeta, lambda_percent, p, budget_bits, epsilon, thrift] = Default::default();
        let policies = Some(policies.into());
        let compare =
            CompareConfig { policies, zeta, lambda_percent, p, budget_bits, epsilon, thrift, ..self.compare };
        let lives =
            (0..=self.last_seed).map(|seed| Lives { seed, source: Arc::new(self.parts(seed).1) }).collect();
        let study = Study::new(&self.edge, &compare, self.cloud.limits().unwrap(), lives, None).unwrap();
        serde_json::to_value(
            Comparison::new(&study, None, &self.limit, Provenance::default(), &|| ()).unwrap(),
        )
        .unwrap()
    }

    /// The mean of a figure over all decisions.
    fn mean_of(&self, figure: fn(&Decision) -> Option<f64>) -> f64 {
        let ((edge, source), mut values) = (self.parts(0), Vec::new());
        for user in 0..source.users() {
            let outcome = source.run(user, &edge, |_, released| {
                values.extend(released.iter().filter_map(|step| figure(&step.decision)));
                Ok::<_, adaparl_runtime::Error>(())
            });
            outcome.unwrap();
        }
        values.iter().sum::<f64>() / values.len() as f64
    }
}

fn mean(report: &Value, policy: PolicyName, figure: &str) -> f64 {
    let trials = report["settings"].as_array().unwrap();
    trials.iter().find(|trial| trial["policy"]["name"] == policy.as_str()).unwrap()["mean"][figure]
        .as_f64()
        .unwrap()
}

#[test]
fn the_papers_policy_fools_k_means_but_not_an_attacker_who_reads_the_sequence() {
    let limit = Limit { secret: Some("away".into()), ..Limit::default() };
    let mut experiment = Experiment { limit, last_seed: 1, ..Experiment::default() };
    use_papers_settings(&mut experiment.edge, &mut experiment.sim).unwrap();
    let report = experiment.report(&[Unprotected, Random, Adaparl]);
    let mean = |policy, figure| mean(&report, policy, figure);
    let k_means = |policy| mean(policy, "clustering_accuracy_known_k");
    assert!(
        k_means(Unprotected) >= 0.75 && k_means(Adaparl) <= k_means(Unprotected) - 0.15,
        "{} {}",
        k_means(Unprotected),
        k_means(Adaparl)
    );
    assert!(mean(Adaparl, "time_in_comfort") > mean(Random, "time_in_comfort"));
    assert!(mean(Adaparl, "secret_advantage") > 0.5);
}

#[test]
fn shield_hides_most_of_the_absence_that_the_papers_policy_shows() {
    let limit = Limit { max_advantage: Some(0.5), secret: Some("away".into()), min_utility: None };
    let report = Experiment { limit, ..Experiment::default() }.report(&[Adaparl, Shield]);
    let mean = |policy, figure| mean(&report, policy, figure);
    assert!(
        mean(Shield, "time_in_comfort") >= mean(Adaparl, "time_in_comfort")
            && mean(Shield, "changes_per_day") <= 24.0
    );
    assert!(mean(Shield, "secret_advantage") < 0.25 && mean(Adaparl, "secret_advantage") > 0.6);
    assert!(!report["limit"]["met_by"].to_string().contains("adaparl"));
}

#[test]
fn schedule_hides_absence_and_is_more_comfortable_than_the_yardsticks() {
    let mut experiment = Experiment::in_house(HouseKind::Medium, 21);
    experiment.edge.policy.bed = "23:00".to_owned().try_into().unwrap();
    let report = experiment.report(&[Schedule, Timer, Follow]);
    let mean = |policy, figure| mean(&report, policy, figure);
    assert!(mean(Schedule, "secret_advantage") < 0.15 && mean(Follow, "secret_advantage") > 0.7);
    assert!(mean(Schedule, "time_in_comfort") > mean(Follow, "time_in_comfort"));
    assert!(mean(Schedule, "time_in_comfort") >= mean(Timer, "time_in_comfort") - 0.01);
    assert!(mean(Schedule, "energy_kwh_per_day") > mean(Follow, "energy_kwh_per_day"));
}

#[test]
fn the_clouds_limits_and_the_guards_set_back_reach_the_house_and_not_the_actions() {
    let figures = |change: fn(&mut Experiment)| {
        let mut experiment = Experiment::in_house(HouseKind::Medium, 3);
        change(&mut experiment);
        let report = experiment.report(&[Schedule]);
        ["time_in_comfort", "energy_kwh_per_day", "changes_per_day"]
            .map(|figure| mean(&report, Schedule, figure))
    };
    let [plain, limited, set_back] = [
        figures(|_| ()),
        figures(|it| it.cloud.max = Some(68.0)),
        figures(|it| it.compare.setback = Some(5.0)),
    ];
    assert!(
        limited[0] < plain[0] - 0.1 && set_back[1] < plain[1] - 1.0,
        "{plain:?} {limited:?} {set_back:?}"
    );
    assert_eq!([limited[2], set_back[2]], [plain[2]; 2]);
}

fn is_comfortable(decision: &Decision) -> Option<f64> {
    let vote = decision.measures[Measure::Pmv].filter(|_| decision.label.as_deref() != Some("away"));
    vote.map(|vote| f64::from(vote.abs() <= 0.5))
}

#[test]
fn shield_learns_an_unusual_taste_and_a_room_that_lies_below_its_set_point() {
    for (warmth, band, least) in [(-2.22, 0.5, 0.85), (2.22, 0.5, 0.85), (0.0, 2.5, 0.78)] {
        let mut experiment = Experiment::in_house(HouseKind::Paper, 14);
        experiment.edge.policy.name = Some(Shield);
        // The first two tastes lie beyond the margin around the usual temperatures.
        experiment.edge.thermostat.margin_celsius = ThermostatConfig::NO_MARGIN;
        (experiment.sim.home.warmth_celsius, experiment.sim.home.band_celsius) = (warmth, band);
        let comfort = experiment.mean_of(is_comfortable);
        assert!(comfort > least, "{comfort} with a warmth of {warmth} and a band of {band}");
    }
}

#[test]
fn raw_eeg_and_its_features_both_show_the_true_state_mostly() {
    let [raw, features] = [Signal::Raw, Signal::Features].map(|signal| {
        let mut experiment = Experiment::in_class(2);
        experiment.sim.classroom.signal = signal;
        experiment.mean_of(|row| Some(f64::from(row.label == row.state)))
    });
    assert!(raw > 0.65 && (raw - features).abs() < 0.08, "{raw} {features}");
}

#[test]
fn every_policy_that_heeds_the_state_teaches_better_than_chance() {
    let quiz = |policy, p| {
        let mut experiment = Experiment::in_class(34);
        (experiment.edge.policy.name, experiment.edge.policy.p) = (Some(policy), p);
        experiment.mean_of(|row| row.measures[Measure::QuizScore])
    };
    let chance = quiz(Random, 1.0);
    for policy in [Unprotected, Adaparl, Shield, Random] {
        let learnt = quiz(policy, 0.5);
        assert!(learnt > chance + 2.0, "{policy}: {learnt} against {chance}");
    }
}

//! The sentences on a comparison's first screen.

use adaparl_edge::{AppName, PolicyName, local_epsilon};
use adaparl_report::percent;
use adaparl_schemas::Summary;

use crate::Study;
use crate::study::Trial;

/// The advantages at which policies are set side by side.
const EQUAL_ADVANTAGES: [f64; 3] = [0.75, 0.5, 0.25];

/// What the paper's policy and the advised one leave an eavesdropper, and what the advised one costs.
pub(super) fn findings(trials: &[Trial], study: &Study) -> Vec<String> {
    let advised = study.config.app.advised_policy();
    let trial = |policy| trials.iter().find(|trial| trial.is(policy));
    let leak = |policy| {
        let mean = &trial(policy)?.mean;
        let [k_means, null, attack, clock] = [
            mean.clustering_accuracy?,
            mean.clustering_accuracy_null?,
            mean.best_attack_accuracy?,
            mean.clock_accuracy?,
        ]
        .map(percent);
        let on_secret =
            study.secret.zip(mean.secret_advantage).map_or(String::new(), |(state, advantage)| {
                format!(" Its advantage on \"{state}\" is {}.", percent(advantage))
            });
        Some(format!(
            "Under {policy}, k-means names the state {k_means} of the time ({null} with unrelated actions), the clock alone {clock} and the strongest attacker {attack}.{on_secret}"
        ))
    };
    let price = || {
        let figures =
            |policy| Some((trial(policy)?.mean.utility()?, trial(policy)?.mean.get(&Summary::ENERGY)?));
        let (comfort, kwh) = figures(advised)?;
        let yardsticks = [
            (PolicyName::Timer, "An ordinary timer"),
            (PolicyName::Follow, "Following the person with no privacy"),
        ];
        let others = yardsticks.into_iter().filter_map(|(policy, words)| {
            figures(policy)
                .map(|(comfort, kwh)| format!(" {words} gives {} on {kwh:.1} kWh.", percent(comfort)))
        });
        Some(format!(
            "{advised} gives {} comfort on {kwh:.1} kWh a day.{}",
            percent(comfort),
            others.collect::<String>()
        ))
    };
    let epsilon = || {
        let p = trial(PolicyName::Random)
            .map(|trial| trial.setting.policy.p)
            .filter(|&p| p > 0.0 && advised == PolicyName::Random)?;
        let epsilon = local_epsilon(p, study.actions);
        Some(format!(
            "With p {p}, random gives each action local differential privacy with ε = {epsilon:.2}."
        ))
    };
    let lesson_plan = || {
        let [planned, learnt] = [PolicyName::Schedule, PolicyName::None]
            .map(|policy| trial(policy)?.mean.get(&Summary::QUIZ_SCORE));
        let (planned, learnt) = planned.zip(learnt).filter(|(planned, learnt)| planned >= learnt)?;
        Some(format!(
            "One fixed lesson plan, which reads nothing, scores {planned:.1}, and learning with no privacy {learnt:.1}. \
             These simulated students hardly need their state read."
        ))
    };
    let is_simulated =
        study.lives.iter().all(|lives| matches!(*lives.source, adaparl_sources::Source::Simulated(_)));
    let modelled = trials.iter().any(|trial| trial.modelled) && study.config.app == AppName::Custom;
    let words = study.config.app.vocabulary();
    let modelled =
        modelled.then(|| format!("{} modelled, not measured: {}.", words.modelled, words.why_modelled));
    let levels = EQUAL_ADVANTAGES.into_iter().filter(|_| study.config.app == AppName::Custom);
    let equal = levels.map(|level| at_equal_privacy(trials, level));
    [leak(PolicyName::Adaparl), leak(advised), price(), epsilon(), lesson_plan().filter(|_| is_simulated)]
        .into_iter()
        .chain(equal)
        .chain([modelled])
        .flatten()
        .collect()
}

/// The best setting of each of the paper's three private policies that keeps the strongest attacker's advantage to `level`.
fn at_equal_privacy(trials: &[Trial], level: f64) -> Option<String> {
    let best = |policy: PolicyName| {
        let own = || trials.iter().filter(|trial| trial.setting.policy.name() == policy);
        let within = own().filter(|trial| trial.mean.advantage.is_some_and(|advantage| advantage <= level));
        let best = within
            .filter_map(|trial| Some((trial.mean.utility()?, trial)))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let words = best.map_or(format!("{policy} does not get there"), |(reward, trial)| {
            format!("{} earns {reward:.2}", trial.setting.name)
        });
        own().next().map(|_| words)
    };
    let all = Vec::from_iter(
        [PolicyName::Adaparl, PolicyName::Fixed, PolicyName::Random].into_iter().filter_map(best),
    );
    (all.len() > 1).then(|| format!("At an advantage of at most {}: {}.", percent(level), all.join("; ")))
}

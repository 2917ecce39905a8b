//! The paper's headline figures, from its section 6, each beside ours.

use adaparl_edge::PolicyName::{self, Adaparl, Fixed, None as Unprotected, Random};
use adaparl_report::percent;
use adaparl_schemas::Summary;
use serde::Serialize;

use super::equal_privacy::{EqualPrivacy, PAPERS_ACCURACY};
use crate::measures::Field;
use crate::study::Trial;

#[derive(Serialize)]
pub(crate) struct Claim {
    pub what: &'static str,
    pub paper: &'static str,
    pub ours: String,
}

/// A claim whose policy was not run is left out.
pub(super) fn beside_ours(trials: &[Trial], equal_privacy: &[EqualPrivacy]) -> Vec<Claim> {
    let trial = |policy: PolicyName| trials.iter().find(|trial| trial.is(policy));
    let mean = |policy, field: Field| field(&trial(policy)?.mean);
    let of_h2 = |policy, field: Field| field(&trial(policy)?.users.get(1)?.mean);
    let bits = |policy| mean(policy, |m| m.mi_bits).map(|bits| format!("{bits:.2} bits"));
    let k_means = |policy| of_h2(policy, |m| m.clustering_accuracy).map(percent);
    let change = |ours: f64, theirs: f64| {
        let change = ours / theirs - 1.0;
        format!("{} {}", percent(change.abs()), if change <= 0.0 { "lower" } else { "higher" })
    };
    let against = |policy, field: Field| Some(change(mean(Adaparl, field)?, mean(policy, field)?));
    let equally_private = |policy| {
        equal_privacy
            .iter()
            .find(|row| (row.policy, row.clustering_accuracy) == (policy, PAPERS_ACCURACY))
            .map(|row| row.pmv_std)
    };
    let at_equal_privacy = |policy| Some(change(equally_private(Adaparl)?, equally_private(policy)?));
    let claims = [
        ("Mutual information, unprotected", "1.45 bits", bits(Unprotected)),
        ("Mutual information, random", "under 1 bit", bits(Random)),
        ("Mutual information, adaPARL", "about 1 bit", bits(Adaparl)),
        (
            "Clusters at the elbow, H2 unprotected",
            "4",
            of_h2(Unprotected, |m| m.clusters).map(|k| format!("{k:.1}")),
        ),
        ("k-means accuracy, H2 unprotected", "86%", k_means(Unprotected)),
        ("k-means accuracy, H2 random", "65%", k_means(Random)),
        ("k-means accuracy, H2 adaPARL", "50%", k_means(Adaparl)),
        (
            "Standard deviation of PMV, random",
            "over 1",
            mean(Random, |m| m.get(&Summary::PMV_STD)).map(|std| format!("{std:.2}")),
        ),
        (
            "adaPARL's deviation of PMV against random's",
            "46% lower",
            against(Random, |m| m.get(&Summary::PMV_STD)),
        ),
        (
            "adaPARL's deviation of PMV against fixed's",
            "57% lower",
            against(Fixed, |m| m.get(&Summary::PMV_STD)),
        ),
        (
            "The same against random's, both at a k-means accuracy of 50%",
            "46% lower",
            at_equal_privacy(Random),
        ),
        ("The same against fixed's, both at a k-means accuracy of 50%", "57% lower", at_equal_privacy(Fixed)),
        (
            "adaPARL's k-means accuracy against random's",
            "38% lower",
            against(Random, |m| m.clustering_accuracy),
        ),
        (
            "adaPARL's k-means accuracy against fixed's",
            "16% lower",
            against(Fixed, |m| m.clustering_accuracy),
        ),
        (
            "The strongest attacker's accuracy, adaPARL",
            "no figure",
            mean(Adaparl, |m| m.best_attack_accuracy).map(percent),
        ),
    ];
    claims.into_iter().filter_map(|(what, paper, ours)| Some(Claim { what, paper, ours: ours? })).collect()
}

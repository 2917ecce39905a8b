//! `scores.parquet`: a row for each user.

use std::io::Write;

use adaparl_schemas::Summary;
use adaparl_windows::{Column, write_table};

use super::AuditReport;
use super::score_file::StoredScore;
use crate::{Advantage, Error, Figures, GateOutcome, UserScore};

/// The whole score as JSON, with each state and each period. Shards are merged from it.
pub(crate) const DETAILS_COLUMN: &str = "details";

/// A figure's name, and how to get it.
pub(super) type Measure<T> = (&'static str, fn(&T) -> Option<f64>);

/// The figures that are given for the whole time and for each period.
const MEASURES: [Measure<Figures>; 17] = [
    ("clustering_accuracy", |f| f.clustering_accuracy),
    ("clustering_accuracy_known_k", |f| f.clustering_accuracy_known_k),
    ("clustering_accuracy_null", |f| f.clustering_accuracy_null),
    ("mi_bits", |f| f.mi_bits),
    ("majority_accuracy", |f| f.majority_accuracy),
    ("clock_accuracy", |f| f.clock_accuracy),
    ("best_attack_accuracy", |f| f.best_attack_accuracy),
    ("advantage", |f| Some(f.advantage?.value)),
    ("advantage_low", |f| Some(f.advantage?.interval?[0])),
    ("advantage_high", |f| Some(f.advantage?.interval?[1])),
    ("state_bits", |f| f.state_bits),
    ("mi_null_bits", |f| f.mi_null_bits),
    ("mi_corrected_bits", |f| f.mi_corrected_bits),
    ("bayes_vulnerability", |f| f.bayes_vulnerability),
    ("min_entropy_leakage_bits", |f| f.min_entropy_leakage_bits),
    ("changes_per_day", |f| f.utility.changes_per_day),
    ("mean_action", |f| f.utility.mean_action),
];

pub(super) type Getter = Box<dyn Fn(&Figures) -> Option<f64>>;

/// Those, and the applications' own.
pub(super) fn measures() -> impl Iterator<Item = (&'static str, Getter)> {
    let own = Summary::ALL
        .map(|summary| (summary.name, Box::new(move |f: &Figures| f.utility.get(&summary)) as Getter));
    MEASURES.map(|(name, get)| (name, Box::new(get) as Getter)).into_iter().chain(own)
}

/// The figures that are given for the whole time only.
pub(super) const USER_MEASURES: [Measure<UserScore>; 3] = [
    ("habit_shown", |score| score.habit_shown),
    ("window_clustering_accuracy", |score| score.window_clustering_accuracy),
    ("inference_accuracy", |score| score.inference_accuracy),
];

struct Row<'a> {
    score: UserScore,
    gate: Option<GateOutcome>,
    secret: Option<&'a str>,
}

/// A user's place among those of a report.
#[derive(Clone, Copy)]
enum Place {
    Scored(usize),
    SetApart(usize),
}

pub(super) fn write(sink: impl Write + Send, report: &AuditReport) -> Result<(), Error> {
    let stored = |place: Place| -> &StoredScore {
        match place {
            Place::Scored(index) => &report.scores[index],
            Place::SetApart(index) => &report.set_apart[index],
        }
    };
    let scored = (0..report.scores.len()).map(Place::Scored);
    let mut places = Vec::from_iter(scored.chain((0..report.set_apart.len()).map(Place::SetApart)));
    places.sort_by_key(|&place| &stored(place).user);
    let secret = report.secret.as_deref();
    let row = |&place: &Place| -> Result<Row, Error> {
        Ok(match place {
            Place::Scored(index) => {
                Row { score: report.judged().read(index)?, gate: report.judged().outcome(index), secret }
            }
            Place::SetApart(_) => Row { score: report.file.read(stored(place))?, gate: None, secret },
        })
    };
    write_table(sink, &places, |places| Ok(columns(&places.iter().map(row).collect::<Result<Vec<_>, _>>()?)))
}

fn columns(rows: &[Row]) -> Vec<(&'static str, Column)> {
    let scores = || rows.iter().map(|row| &row.score);
    let of_secret = |get: fn(Advantage) -> Option<f64>| {
        Column::Number(
            rows.iter().map(|row| get(row.score.figures.advantage_for(Some(row.secret?))?)).collect(),
        )
    };
    let text = |get: fn(&UserScore) -> Option<String>| Column::Text(scores().map(get).collect());
    let count = |get: fn(&UserScore) -> Option<u64>| {
        Column::Integer(scores().map(|s| Some(get(s)? as i64)).collect())
    };
    let number = |get: &dyn Fn(&UserScore) -> Option<f64>| Column::Number(scores().map(get).collect());
    let mut columns = vec![
        ("user", text(|score| Some(score.user.clone()))),
        ("steps", count(|score| Some(score.figures.steps))),
        ("days", count(|score| Some(score.figures.days))),
        ("verdict", text(|score| Some(score.figures.verdict.name().to_owned()))),
        ("p_value", number(&|score| score.figures.p_value)),
        ("best_attacker", text(|score| score.best_attacker.clone())),
        ("clusters", count(|score| score.figures.clusters)),
    ];
    columns.extend(measures().map(|(name, get)| (name, number(&|score| get(&score.figures)))));
    columns.extend(USER_MEASURES.map(|(name, get)| (name, number(&get))));
    columns.extend([
        ("policy", text(|score| score.policy.clone())),
        ("gate", Column::Text(rows.iter().map(|row| Some(row.gate?.name().to_owned())).collect())),
        ("secret_advantage", of_secret(|advantage| Some(advantage.value))),
        ("secret_advantage_low", of_secret(|advantage| Some(advantage.interval?[0]))),
        ("secret_advantage_high", of_secret(|advantage| Some(advantage.interval?[1]))),
        ("gaps", count(|score| Some(score.continuity.gaps))),
        ("missing_steps", count(|score| Some(score.continuity.missing_steps))),
        ("repeats", count(|score| Some(score.continuity.repeats))),
        ("unmatched", count(|score| Some(score.continuity.unmatched))),
        (DETAILS_COLUMN, text(|score| serde_json::to_string(score).ok())),
    ]);
    columns
}

//! The report: its data, its words, and its files.

mod advice;
mod calendar;
mod findings;
mod html;
mod scores;
mod statement;
mod summary;
mod terminal;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::Path;

use adaparl_windows::StagedFile;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::findings::{Conclusion, Findings, fleet_verdict};
pub(crate) use self::scores::DETAILS_COLUMN;
use self::statement::Statement;
use self::summary::Summary;
use crate::score::{PlotData, Scored};
use crate::words::vocabulary;
use crate::{
    Account, Error, Gate, GateOutcome, GateRule, Options, Provenance, Shard, UserScore, Verdict, View,
};

pub(crate) const SCORES_FILE: &str = "scores.parquet";
pub(crate) const JSON_FILE: &str = "report.json";

/// The version of `report.json`, and of the details in `scores.parquet`.
pub(crate) const FORMAT: u32 = 2;

/// The report lists this many of the worst users, and draws the first few.
const LISTED_USERS: usize = 20;
const DRAWN_USERS: usize = 5;

/// Which rows were audited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub time_zone: String,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub shard: Option<Shard>,
    #[serde(default)]
    pub view: View,
    /// The only users who were scored, if any were named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<String>,
    /// The columns that the eavesdropper knows anyway.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<String>,
}

impl Scope {
    pub fn of(options: &Options) -> Self {
        let time_zone = options.log.zone_or_utc().iana_name().unwrap_or("a fixed offset").to_owned();
        Self {
            time_zone,
            from: options.from,
            to: options.to,
            shard: options.shard,
            view: options.view,
            users: options.users.clone(),
            given: options.log.mapped("given").map(str::to_owned).collect(),
        }
    }
}

/// What a report is made from.
pub(crate) struct Results {
    pub scope: Scope,
    pub provenance: Provenance,
    pub account: Account,
    pub scores: Vec<UserScore>,
    pub plots: Vec<PlotData>,
    /// The one that an earlier audit was about.
    pub secret: Option<String>,
    /// For each of the plots that `add` kept, its user's place in `scores`.
    drawn: Vec<usize>,
}

impl Results {
    pub fn new(scope: Scope, provenance: Provenance) -> Self {
        Self {
            scope,
            provenance,
            account: Account::default(),
            scores: Vec::new(),
            plots: Vec::new(),
            secret: None,
            drawn: Vec::new(),
        }
    }

    /// Keeps a user's score, and the pictures too while the user is among the worst.
    pub fn add(&mut self, mut scored: Scored, secret: Option<&str>) {
        scored.score.judge(secret);
        let place = self
            .drawn
            .partition_point(|&drawn| worst_first(&self.scores[drawn], &scored.score, secret).is_lt());
        if place < DRAWN_USERS {
            self.drawn.insert(place, self.scores.len());
            self.plots.insert(place, scored.plot());
            self.drawn.truncate(DRAWN_USERS);
            self.plots.truncate(DRAWN_USERS);
        }
        self.scores.push(scored.score);
    }
}

/// By the advantage of users who have a verdict, then by the verdict, then by name.
fn worst_first(a: &UserScore, b: &UserScore, secret: Option<&str>) -> Ordering {
    let exposure = |score: &UserScore| {
        let advantage = score.exposure(secret).unwrap_or(-1.0);
        (score.figures.verdict != Verdict::InsufficientData, advantage, score.figures.verdict)
    };
    exposure(b).partial_cmp(&exposure(a)).unwrap_or(Ordering::Equal).then_with(|| a.user.cmp(&b.user))
}

/// An audit's result. It serialises as `report.json`, and displays as the summary for a terminal.
#[derive(Debug, Serialize)]
pub struct AuditReport {
    format: u32,
    version: &'static str,
    findings: Findings,
    gate: Option<Gate>,
    secret: Option<String>,
    fleet: Summary,
    /// Those who failed the gate come first.
    worst_users: Vec<UserScore>,
    /// What a shell would run to repeat the audit, if that is known.
    command: Option<String>,
    /// The page that can be passed on.
    #[serde(skip)]
    statement: String,
    scope: Scope,
    provenance: Provenance,
    account: Account,
    #[serde(rename = "portraits")]
    plots: Vec<PlotData>,
    #[serde(skip)]
    scores: Vec<UserScore>,
    /// Those who have nothing to leak. They are in no figure, and hold no gate.
    #[serde(skip)]
    set_apart: Vec<UserScore>,
}

impl AuditReport {
    /// The name of the page among the report's files.
    pub const HTML_FILE: &str = "report.html";
    /// The name of the page that can be passed on.
    pub const STATEMENT_FILE: &str = "statement.html";

    pub(crate) fn new(results: Results, options: &Options) -> Result<Self, Error> {
        let Results { scope, provenance, account, mut scores, plots, .. } = results;
        let secret = options.secret.as_deref();
        scores.sort_by(|a, b| a.user.cmp(&b.user));
        let is_apart =
            |score: &mut UserScore| options.has_nothing_to_leak(score.never_heard, score.policy.as_deref());
        let set_apart = Vec::from_iter(scores.extract_if(.., is_apart));
        // One shard may lack a state that the fleet has.
        if let Some(secret) = secret.filter(|_| scope.shard.is_none())
            && scores.iter().any(|score| !score.never_heard)
            && scores.iter().all(|score| score.figures.state(secret).is_none())
        {
            let states: BTreeSet<_> =
                scores.iter().flat_map(|score| &score.figures.states).map(|s| &s.state).collect();
            let states = states.into_iter().take(crate::log::MAX_STATES).cloned().collect();
            return Err(Error::UnknownSecret { secret: secret.to_owned(), states });
        }
        scores.iter_mut().for_each(|score| score.judge(secret));
        let gate =
            Gate::new(&scores, &Options { provenance: provenance.clone(), ..options.clone() }, &account);
        // A gate at a small limit can fail a user on evidence that the verdict would have put down to chance.
        for (score, outcome) in scores.iter_mut().zip(gate.iter().flat_map(|gate| &gate.users)) {
            if *outcome == GateOutcome::Failed {
                score.figures.verdict = Verdict::Leaks;
            }
        }
        let has_failed =
            |index: usize| gate.as_ref().is_some_and(|gate| gate.users[index] == GateOutcome::Failed);
        let mut ranked: Vec<usize> = (0..scores.len()).collect();
        ranked.sort_by(|&a, &b| {
            has_failed(b).cmp(&has_failed(a)).then_with(|| worst_first(&scores[a], &scores[b], secret))
        });
        let worst_users =
            Vec::from_iter(ranked.into_iter().take(LISTED_USERS).map(|index| scores[index].clone()));
        let plot = |score: &UserScore| plots.iter().find(|plot| plot.user == score.user).cloned();
        let plots = worst_users.iter().filter_map(plot).take(DRAWN_USERS).collect();

        let fleet = Summary::new(&scores, &set_apart, secret, vocabulary(&scores, &provenance));
        let conclusion = Conclusion {
            verdict: fleet_verdict(&scores, gate.as_ref(), secret),
            fleet: &fleet,
            scores: &scores,
            worst: worst_users.first(),
            gate: gate.as_ref(),
            secret,
            provenance: &provenance,
            view: scope.view,
            policies: &options.policies,
            has_unread_part: account.left_out.iter().any(|part| part.material),
        };
        let (headline, certainty) = conclusion.headline_and_certainty();
        let findings = Findings {
            verdict: conclusion.verdict,
            headline: headline.words(secret),
            learns: conclusion.learns(),
            certainty: certainty.words(secret),
            advice: advice::advice(&conclusion),
        };
        let limit = options.max_advantage.map(|limit| (options.gate, limit));
        let report = Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION"),
            findings,
            gate,
            command: (!provenance.command.is_empty())
                .then(|| command(provenance.command.clone(), secret, limit)),
            statement: String::new(),
            account,
            secret: options.secret.clone(),
            fleet,
            worst_users,
            scope,
            provenance,
            plots,
            scores,
            set_apart,
        };
        Ok(Self { statement: Statement::new(&report, (headline, certainty), options).page()?, ..report })
    }

    /// Every user's score, in the order of their ids.
    pub fn scores(&self) -> &[UserScore] {
        &self.scores
    }

    /// What a reader should know about the inputs.
    pub fn notes(&self) -> &[String] {
        &self.provenance.notes
    }

    /// The gate, if one was set.
    pub fn gate(&self) -> Option<&Gate> {
        self.gate.as_ref()
    }

    /// Writes `scores.parquet`, `report.json` and the two pages. None gets its name before all are whole.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let mut table = StagedFile::create(folder, SCORES_FILE)?;
        scores::write(&mut table, self)?;
        let json = serde_json::to_string_pretty(self).map_err(Error::report)?;
        let texts = [
            (JSON_FILE, json + "\n"),
            (Self::STATEMENT_FILE, self.statement.clone()),
            (Self::HTML_FILE, html::render(self)?),
        ];
        Ok(StagedFile::publish_texts(folder, &texts, vec![table])?)
    }
}

/// The command that read the rows, with this audit's secret and gate.
fn command(words: Vec<String>, secret: Option<&str>, gate: Option<(GateRule, f64)>) -> String {
    let gate = [
        ("--secret", secret.map(str::to_owned)),
        ("--max-advantage", gate.map(|(_, limit)| limit.to_string())),
        ("--gate", gate.filter(|(rule, _)| *rule == GateRule::Fleet).map(|_| "fleet".to_owned())),
    ];
    let gate = gate.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    let quoted = |word: String| {
        let is_plain =
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=./:,+@".contains(c));
        if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.into_iter().chain(gate).map(quoted).collect::<Vec<_>>().join(" ")
}

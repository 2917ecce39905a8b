//! The report: its data, its words, and its files.

mod advice;
mod audited;
mod calendar;
mod findings;
mod html;
mod judged;
mod leaks;
mod rank;
mod score_file;
mod scores;
mod shift;
mod statement;
mod summary;
mod tally;
mod terminal;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use adaparl_windows::StagedFile;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::audited::{Audited, Subject};
use self::findings::{Conclusion, Findings, fleet_verdict};
pub(crate) use self::html::IMPORTS;
use self::judged::Judged;
use self::leaks::Leaks;
use self::rank::{Exposure, Rank};
use self::score_file::{ScoreFile, StoredScore};
pub(crate) use self::scores::DETAILS_COLUMN;
pub(crate) use self::shift::shifts;
use self::statement::Statement;
use self::summary::Summary;
use self::tally::FleetTally;
use crate::gate::GateTally;
use crate::score::{PlotData, Scored};
use crate::words::{Measured, Noun};
use crate::{Account, Error, Gate, GateRule, Options, Provenance, Shard, UserScore, View};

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
    file: ScoreFile,
    pub scores: Vec<StoredScore>,
    pub plots: Vec<PlotData>,
    /// The one that an earlier audit was about.
    pub secret: Option<String>,
    /// For each of the plots that `add` kept, its user's rank and id.
    drawn: Vec<(Rank, String)>,
}

impl Results {
    pub fn new(scope: Scope, provenance: Provenance) -> Self {
        Self {
            scope,
            provenance,
            account: Account::default(),
            file: ScoreFile::new(),
            scores: Vec::new(),
            plots: Vec::new(),
            secret: None,
            drawn: Vec::new(),
        }
    }

    /// Keeps a user's score, and the pictures too while the user is among the worst.
    pub fn add(&mut self, mut scored: Scored, secret: Option<&str>) -> Result<(), Error> {
        scored.score.judge(secret);
        let rank = Rank::of(&scored.score, secret);
        let place = self.drawn.partition_point(|(drawn, user)| {
            drawn.worst_first(rank).then_with(|| user.cmp(&scored.score.user)).is_lt()
        });
        if place < DRAWN_USERS {
            self.drawn.insert(place, (rank, scored.score.user.clone()));
            self.plots.insert(place, scored.plot());
            self.drawn.truncate(DRAWN_USERS);
            self.plots.truncate(DRAWN_USERS);
        }
        self.add_score(scored.score)
    }

    /// Keeps a user's score alone.
    pub fn add_score(&mut self, score: UserScore) -> Result<(), Error> {
        self.scores.push(self.file.append(score)?);
        Ok(())
    }

    /// Reads every score into memory, in the order in which they were added.
    pub fn read_scores(&self) -> Result<Vec<UserScore>, Error> {
        self.scores.iter().map(|stored| self.file.read(stored)).collect()
    }
}

/// What a first reading of the scores finds. The fleet's figures take a second one, since they count verdicts,
/// and a user's verdict depends on the gate, which depends on all users.
struct FirstReading {
    gate: Option<Gate>,
    /// By policy, the gate of each cohort as if it had been audited alone.
    cohort_gates: BTreeMap<String, Gate>,
    /// Each user's rank, before the gate has its say.
    ranks: Vec<Rank>,
    words: adaparl_schemas::Vocabulary,
}

impl FirstReading {
    fn of(results: &Results, options: &Options) -> Result<Self, Error> {
        let Results { file, scores, .. } = results;
        let secret = options.secret.as_deref();
        let mut gate = GateTally::new(options, scores.len());
        let mut cohort_sizes = BTreeMap::<&str, usize>::new();
        for policy in scores.iter().filter_map(|score| score.policy.as_deref()) {
            *cohort_sizes.entry(policy).or_default() += 1;
        }
        let mut cohort_gates = BTreeMap::from_iter(
            cohort_sizes
                .into_iter()
                .filter_map(|(policy, size)| Some((policy.to_owned(), GateTally::new(options, size)?))),
        );
        let mut ranks = Vec::with_capacity(scores.len());
        let mut measured = Measured::default();
        let mut states = BTreeSet::new();
        let mut is_secret_known = false;
        for score in (Judged { file, scores, secret, gate: None }).read_all() {
            let score = score?;
            if let Some(gate) = &mut gate {
                gate.add(&score);
            }
            if let Some(gate) = score.policy.as_ref().and_then(|policy| cohort_gates.get_mut(policy)) {
                gate.add(&score);
            }
            ranks.push(Rank::of(&score, secret));
            measured.add(&score);
            is_secret_known |= secret.is_some_and(|secret| score.figures.state(secret).is_some());
            states.extend(score.figures.states.into_iter().map(|state| state.state));
        }
        // One shard may lack a state that the fleet has.
        if let Some(secret) = secret
            && !is_secret_known
            && results.scope.shard.is_none()
            && scores.iter().any(|score| !score.never_heard)
        {
            let states = states.into_iter().take(crate::log::MAX_STATES).collect();
            return Err(Error::UnknownSecret { secret: secret.to_owned(), states });
        }
        let words = measured.vocabulary(&results.provenance);
        let decide = |gate: GateTally| gate.decide(Noun::in_words(&words), &results.account);
        let cohort_gates = cohort_gates.into_iter().map(|(policy, gate)| (policy, decide(gate))).collect();
        Ok(Self { gate: gate.map(decide), cohort_gates, ranks, words })
    }
}

/// The scores of the users whom the report lists: those who failed the gate, and then the others, by rank and id.
fn worst_users(judged: Judged, ranks: &[Rank]) -> Result<Vec<UserScore>, Error> {
    let mut ranked = Vec::from_iter(0..ranks.len());
    // The sort is stable, and the users are already in the order of their ids.
    ranked.sort_by(|&a, &b| {
        judged.has_failed(b).cmp(&judged.has_failed(a)).then_with(|| ranks[a].worst_first(ranks[b]))
    });
    ranked.into_iter().take(LISTED_USERS).map(|index| judged.read(index)).collect()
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
    /// For each of those, the advantage that ranks them.
    exposures: Vec<Option<Exposure>>,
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
    file: ScoreFile,
    #[serde(skip)]
    scores: Vec<StoredScore>,
    /// Those who have nothing to leak. They are in no figure, and hold no gate.
    #[serde(skip)]
    set_apart: Vec<StoredScore>,
}

impl AuditReport {
    /// The name of the page among the report's files.
    pub const HTML_FILE: &str = "report.html";
    /// The name of the page that can be passed on.
    pub const STATEMENT_FILE: &str = "statement.html";

    pub(crate) fn new(mut results: Results, options: &Options) -> Result<Self, Error> {
        let secret = options.secret.as_deref();
        results.scores.sort_by(|a, b| a.user.cmp(&b.user));
        let is_apart =
            |score: &mut StoredScore| options.has_nothing_to_leak(score.never_heard, score.policy.as_deref());
        let set_apart = Vec::from_iter(results.scores.extract_if(.., is_apart));
        let FirstReading { gate, cohort_gates, mut ranks, words } = FirstReading::of(&results, options)?;
        let subject = Subject::of(&results, &words);
        let Results { scope, provenance, account, file, scores, plots, .. } = results;

        let judged = Judged { file: &file, scores: &scores, secret, gate: gate.as_ref() };
        for (index, rank) in ranks.iter_mut().enumerate() {
            rank.verdict = judged.verdict(index, rank.verdict);
        }
        let worst_users = worst_users(judged, &ranks)?;
        let plot = |score: &UserScore| plots.iter().find(|plot| plot.user == score.user).cloned();
        let plots: Vec<PlotData> = worst_users.iter().filter_map(plot).take(DRAWN_USERS).collect();

        let tested = ranks.iter().filter(|rank| rank.has_verdict()).count();
        let mut tally = FleetTally::default();
        let mut leaks = Leaks::default();
        for score in judged.read_all() {
            let score = score?;
            tally.add(&score, secret);
            leaks.add(&score, secret, tested);
            leaks.add_guard(&score, scope.view, &options.guards);
        }
        for stored in &set_apart {
            tally.add_set_apart(&file.read(stored)?);
        }
        let fleet = Summary::new(tally, secret, words, &cohort_gates);
        let conclusion = Conclusion {
            verdict: fleet_verdict(&fleet.totals, leaks.is_beyond_doubt, gate.as_ref()),
            fleet: &fleet,
            leaks: &leaks,
            worst: worst_users.first(),
            shifts: plots.first().filter(|plot| plot.user == worst_users[0].user).map(|plot| &plot.shifts),
            subject,
            gate: gate.as_ref(),
            secret,
            provenance: &provenance,
            view: scope.view,
            policies: &options.policies,
            has_unread_part: account.left_out.iter().any(|part| part.material),
        };
        let (headline, certainty) = conclusion.headline_and_certainty();
        let findings = Findings {
            audited: Audited {
                subject,
                users: fleet.totals.users,
                simulated: provenance.simulated,
                dates: fleet.totals.dates,
            },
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
                .then(|| command(provenance.command.clone(), scope.shard, secret, limit)),
            statement: String::new(),
            account,
            secret: options.secret.clone(),
            fleet,
            exposures: worst_users.iter().map(|score| Exposure::of(score, secret)).collect(),
            worst_users,
            scope,
            provenance,
            plots,
            file,
            scores,
            set_apart,
        };
        Ok(Self { statement: Statement::new(&report, (headline, certainty), options).page()?, ..report })
    }

    /// Reads every user's score into memory, in the order of their ids. Each takes some 20 KB.
    pub fn scores(&self) -> Result<Vec<UserScore>, Error> {
        self.judged().read_all().collect()
    }

    fn judged(&self) -> Judged<'_> {
        Judged {
            file: &self.file,
            scores: &self.scores,
            secret: self.secret.as_deref(),
            gate: self.gate.as_ref(),
        }
    }

    fn step_seconds(&self) -> Option<u64> {
        self.findings.audited.subject.step_seconds(self.provenance.config.as_ref())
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

/// The command that read the rows, with this audit's shard, secret and gate.
fn command(
    words: Vec<String>,
    shard: Option<Shard>,
    secret: Option<&str>,
    gate: Option<(GateRule, f64)>,
) -> String {
    let gate = [
        ("--shard", shard.map(|Shard { index, count }| format!("{index}/{count}"))),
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

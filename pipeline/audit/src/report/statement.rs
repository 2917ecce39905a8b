//! The page that can be passed on.
//!
//! No field of a [`Statement`] can hold text from the data: it has numbers, dates, hashes, [`Word`]s of our own, and
//! findings that are `Copy`. Its sentences are made from those alone.

use std::collections::BTreeMap;

use adaparl_report::{Serde, context, exact_percent};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::findings::{Certainty, Headline};
use super::html::IMPORTS;
use super::summary::{Cohort, Device, Linkability, RocSummary, Spread, StateSummary, Totals};
use super::{AuditReport, Audited, command};
use crate::attacks::Attacker;
use crate::gate::Finding;
use crate::words::{Noun, Word};
use crate::{Error, GateRule, Options, Shard, View};

#[derive(Debug)]
pub(super) struct Statement {
    headline: Headline,
    certainty: Certainty,
    gate: Option<(Finding, GateRule, f64)>,
    secret: Option<Word>,
    fleet: Fleet,
    scope: Scope,
    zone: Option<TimeZone>,
    period: [Option<Timestamp>; 2],
    hashes: Vec<blake3::Hash>,
    promises: Vec<String>,
}

#[derive(Debug, Clone, Copy, Serialize)]
struct Scope {
    audited: Audited,
    step_seconds: Option<u64>,
    noun: Noun,
    words: adaparl_schemas::Vocabulary,
    view: View,
    shard: Option<Shard>,
    has_chosen_users: bool,
    has_predictions: bool,
    simulated: bool,
    given_columns: usize,
    unscored_columns: usize,
    rows_read: u64,
    parts_left_out: usize,
    is_material: bool,
    has_whole_days: bool,
}

#[derive(Debug, Serialize)]
struct Fleet {
    #[serde(flatten)]
    totals: Totals<Word>,
    policies: Vec<Cohort<Word>>,
    labelled_users: usize,
    inferred_users: usize,
    secret_advantage: Option<Spread>,
    roc: Option<RocSummary>,
    device: Option<Device>,
    #[serde(flatten)]
    linkability: Linkability,
}

impl Statement {
    pub fn new(
        report: &AuditReport,
        (headline, certainty): (Headline, Certainty),
        options: &Options,
    ) -> Self {
        let (fleet, scope, left_out) = (&report.fleet, &report.scope, &report.account.left_out);
        let states = Vec::from_iter(fleet.totals.states.iter().map(|state| state.state.as_str()));
        let totals = |totals: &Totals| {
            let state = |own: &StateSummary| own.named(Word::of_state(&own.state, &states));
            totals.with_states(totals.states.iter().map(state).collect())
        };
        let cohort = |(place, own): (usize, &Cohort)| Cohort {
            policy: Word::of_policy(&own.policy, place, &options.policies),
            advantage: own.advantage,
            advantage_interval: own.advantage_interval,
            intervals: own.intervals.clone(),
            gate: own.gate,
            totals: totals(&own.totals),
        };
        Self {
            headline,
            certainty,
            gate: report.gate.as_ref().map(|gate| (gate.finding, gate.rule, gate.max_advantage)),
            secret: report.secret.as_deref().map(|secret| Word::of_state(secret, &states)),
            fleet: Fleet {
                totals: totals(&fleet.totals),
                policies: fleet.policies.iter().enumerate().map(cohort).collect(),
                labelled_users: fleet.labelled_users,
                inferred_users: fleet.inferred_users,
                secret_advantage: fleet.secret_advantage,
                roc: fleet.roc,
                device: fleet.device,
                linkability: fleet.linkability,
            },
            scope: Scope {
                audited: report.findings.audited,
                step_seconds: report.step_seconds(),
                noun: fleet.noun,
                words: fleet.words,
                view: scope.view,
                shard: scope.shard,
                has_chosen_users: !scope.users.is_empty(),
                has_predictions: fleet.attackers.contains_key(Attacker::External.name()),
                simulated: report.provenance.simulated,
                given_columns: scope.given.len(),
                unscored_columns: report.account.unscored_columns().count(),
                rows_read: report.account.rows_read,
                parts_left_out: left_out.len(),
                is_material: left_out.iter().any(|part| part.material),
                has_whole_days: fleet.whole_days.is_some(),
            },
            zone: TimeZone::get(&scope.time_zone).ok(),
            period: [scope.from, scope.to],
            promises: super::findings::promises(fleet, &options.policies, &report.provenance),
            hashes: report.provenance.inputs.iter().filter_map(|input| input.blake3.parse().ok()).collect(),
        }
    }

    pub fn page(&self) -> Result<String, Error> {
        let secret = self.secret.map(|secret| secret.to_string());
        let unread =
            Vec::from_iter(self.scope.is_material.then(|| "A part of the input was not scored.".to_owned()));
        let gate = self.gate.map(|(finding, rule, max_advantage)| {
            let message = finding.words(secret.as_deref(), None, &unread, exact_percent);
            context! { outcome => finding.outcome.name(), message, rule => Serde(rule), max_advantage }
        });
        let states = self.fleet.totals.states.iter().map(|state| state.state.to_string());
        let meanings = BTreeMap::from_iter(
            states.filter_map(|state| Some((state.clone(), self.scope.noun.meaning(&state)?))),
        );
        let context = context! {
            headline => self.headline.words(secret.as_deref()),
            certainty => Serde(self.certainty.words(secret.as_deref())),
            gate,
            promises => Serde(&self.promises),
            secret => Serde(self.secret),
            fleet => Serde(&self.fleet),
            scope => Serde(self.scope),
            meanings => Serde(meanings),
            hashes => Serde(Vec::from_iter(self.hashes.iter().map(ToString::to_string))),
            command => self.command(),
            version => env!("CARGO_PKG_VERSION"),
        };
        Ok(adaparl_report::render_with(include_str!("../../templates/statement.html"), &IMPORTS, context)?)
    }

    /// With no path, column or id.
    fn command(&self) -> String {
        let flags = [
            (
                "--set",
                self.zone.as_ref().and_then(TimeZone::iana_name).map(|zone| format!("time_zone={zone}")),
            ),
            ("--from", self.period[0].map(|time| time.to_string())),
            ("--to", self.period[1].map(|time| time.to_string())),
            ("--view", (self.scope.view == View::Device).then(|| "device".to_owned())),
            ("--given", (self.scope.given_columns > 0).then(|| "COLUMN".to_owned())),
            ("--predictions", self.scope.has_predictions.then(|| "FILE".to_owned())),
            ("--user", self.scope.has_chosen_users.then(|| "ID".to_owned())),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
        let words = ["adaparl", "audit", "INPUT"].map(String::from).into_iter().chain(flags).collect();
        command(
            words,
            self.scope.shard,
            self.secret.map(Word::in_a_command),
            self.gate.map(|(_, rule, limit)| (rule, limit)),
        )
    }
}

//! The scores of earlier audits, such as a fleet's shards, as those of one.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use super::source::{Input, Tables};
use crate::report::{DETAILS_COLUMN, FORMAT, JSON_FILE, Results, SCORES_FILE, Scope};
use crate::score::PlotData;
use crate::{Account, Error, Options, Provenance, View};

/// What `report.json` adds to the scores.
#[derive(Deserialize)]
struct Earlier {
    format: u32,
    scope: Scope,
    provenance: Provenance,
    #[serde(default)]
    account: Account,
    portraits: Vec<PlotData>,
    secret: Option<String>,
}

/// The results in an audit's folder or a run's, or in the folders of shards below it.
pub(crate) fn scores_in(folder: &Path) -> Result<Results, Error> {
    let (own, options) = (folder.join(SCORES_FILE), Options::default());
    match Input::find(&[if own.is_file() { own } else { folder.to_owned() }], &options)? {
        Input::Scores(parts) => merge(&parts, &options),
        Input::Rows(_) => {
            Err(Error::input(folder.display(), "it holds no scores: run `adaparl audit` on it first"))
        }
    }
}

pub(crate) fn merge(parts: &[(Tables, String)], options: &Options) -> Result<Results, Error> {
    let refuse = |cause: &str| Err(Error::Merge(cause.to_owned()));
    if options.from.is_some()
        || options.to.is_some()
        || options.shard.is_some()
        || options.view != View::Actions
    {
        return refuse("--from, --to, --view and --shard choose rows, and these paths hold only scores");
    } else if !options.users.is_empty()
        || !options.truth.is_empty()
        || options.predictions.is_some()
        || options.log.mapped("given").next().is_some()
    {
        return refuse(
            "--user, --truth, --given and --predictions need rows, and these paths hold only scores",
        );
    }
    let (mut merged, mut shards) = (None::<Results>, Vec::new());
    for (tables, prefix) in parts {
        let mut earlier = report(tables, &format!("{prefix}{JSON_FILE}"))?;
        shards.extend(earlier.scope.shard.take());
        let results = merged.get_or_insert_with(|| {
            let provenance =
                Provenance { inputs: Vec::new(), notes: Vec::new(), ..earlier.provenance.clone() };
            Results::new(earlier.scope.clone(), provenance)
        });
        if (&results.scope, &results.provenance.config) != (&earlier.scope, &earlier.provenance.config) {
            return refuse("they differ in time zone, period, view, given columns or config");
        }
        results.secret = earlier.secret;
        results.provenance.simulated &= earlier.provenance.simulated;
        add_new(&mut results.provenance.inputs, earlier.provenance.inputs);
        add_new(&mut results.provenance.notes, earlier.provenance.notes);
        results.account.merge(earlier.account);
        results.plots.extend(earlier.portraits);

        let name = format!("{prefix}{SCORES_FILE}");
        for batch in tables.open(&name)?.select(&[DETAILS_COLUMN])? {
            let batch = batch?;
            let details = batch.texts(DETAILS_COLUMN)?;
            for row in 0..batch.row_count() {
                let score = serde_json::from_str(details.get(row).unwrap_or_default());
                results.add_score(
                    score.map_err(|_| Error::input(tables.place(&name), "not an audit's scores"))?,
                )?;
            }
        }
    }
    let Some(merged) = merged else { return Err(Error::NoRows("no path was given")) };

    // A missing shard must not pass for a clean fleet.
    if let Some(first) = shards.first() {
        let given: BTreeSet<u32> = shards.iter().map(|shard| shard.index % shard.count).collect();
        if shards.iter().any(|shard| shard.count != first.count) {
            return refuse("the fleet was split in different ways");
        } else if given.len() < first.count as usize {
            return refuse(&format!("only {} of the {} shards are here", given.len(), first.count));
        }
    }
    if merged.scores.iter().map(|score| &score.user).collect::<BTreeSet<_>>().len() < merged.scores.len() {
        return refuse("a user is in more than one of them");
    }
    Ok(merged)
}

fn report(tables: &Tables, name: &str) -> Result<Earlier, Error> {
    let bytes = tables.store.as_ref().map(|store| store.get(name)).transpose()?.unwrap_or_default();
    match serde_json::from_slice::<Earlier>(&bytes) {
        Ok(earlier)
            if (1..=FORMAT).contains(&earlier.format)
                && earlier.scope.shard.is_none_or(|shard| shard.count > 0) =>
        {
            Ok(earlier)
        }
        _ => {
            Err(Error::input(tables.place(name), format!("not an audit's report in a format up to {FORMAT}")))
        }
    }
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !known.contains(item));
    known.append(&mut more);
}

//! `user list`, `user show` and `user export`.

use adaparl_edge::{Activity, DAY, EdgeConfig, Learnt, PolicyName, Promise, personal_keys};
use adaparl_schemas::BENCH_MARK;
use adaparl_settings::Keys;
use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::{People, Reachable, WAITING};
use crate::spreadsheet::as_text;

impl<D: Reachable> People<'_, D> {
    pub fn list(&self, silent_days: Option<f64>) -> Result<()> {
        let mut all = self.deployment.activity()?;
        all.sort_unstable_by(|a, b| a.user.cmp(&b.user));
        // A replay has its own present. A false tick's future would make everyone seem silent.
        let steps =
            all.iter().filter(|each| !each.user.starts_with(BENCH_MARK)).filter_map(|each| each.last_step);
        let newest = steps.max().map(|time| time.min(Timestamp::now().as_millisecond()));
        let mut table = csv::Writer::from_writer(std::io::stdout().lock());
        table.write_record(["user", "last_step", "last_reading", "silent_days"])?;
        for Activity { user, last_step, last_reading, .. } in all {
            let silence = newest
                .zip(last_reading.or(last_step))
                .map(|(now, then)| (now - then).max(0) as f64 / DAY as f64);
            if silent_days.is_none_or(|least| silence.is_some_and(|days| days >= least)) {
                let shown =
                    |time: Option<i64>| Some(format!("{:.0}", Timestamp::from_millisecond(time?).ok()?));
                table.serialize((
                    as_text(user),
                    shown(last_step),
                    shown(last_reading),
                    silence.map(|days| format!("{days:.1}")),
                ))?;
            }
        }
        Ok(table.flush()?)
    }

    pub fn show(&self, id: &str) -> Result<()> {
        let ((config, origin), state) = (self.defaults, self.deployment.state(id)?);
        let waiting =
            self.deployment.is_erasing(id)?.then(|| format!("erasure: not yet carried out. {WAITING}"));
        if state.is_empty() {
            let remains = Vec::from_iter(waiting.into_iter().chain((self.archives)()?.remains_of(id)?));
            if remains.is_empty() {
                return Err(self.unknown(id, ""));
            }
            println!("user: {id}\nstate: none\n{}", remains.join("\n"));
            return Ok(());
        }
        let decide = state.decide.unwrap_or_default();
        println!("user: {id}");
        waiting.iter().for_each(|line| println!("{line}"));
        match decide["last_step"].as_i64() {
            Some(step) => {
                let due = Timestamp::from_millisecond(config.keyless_edge()?.shape().cadence(id).due(step))?;
                println!("last step: {step}, at {due:.0}");
            }
            None => println!("last step: none yet"),
        }
        if let Some(infer) = state.infer.filter(|infer| infer["enrolment"] != "never") {
            println!("enrolled: {}", if infer["enrolment"] == "yes" { "yes" } else { "no longer" });
        }
        let personal = self.deployment.personal(&[id.into()])?.pop().unwrap_or_default();
        let ([home, own], resolution) =
            (personal.layers()?, config.keyless_edge()?.resolve(Some(id), &personal));
        let values = Keys::of(&resolution.config);
        for key in personal_keys().into_iter().filter(|key| config.edge.app.has_use_for(key)) {
            let name = if key == "policy.name" { "policy" } else { key.trim_start_matches("policy.") };
            let Some(value) = values.get(&key) else {
                println!("{name}: the application's default");
                continue;
            };
            let whose = match resolution.moved.iter().find(|bad| bad.key == key) {
                Some(moved) => format!("moved, since it {}", moved.problem),
                None if own.get(&key).is_some() => "the user's own".to_owned(),
                None if home.get(&key).is_some() => "the home's".to_owned(),
                None if key == "policy.name" && config.edge.canary.policy_of(id).is_some() => {
                    "the canary's".to_owned()
                }
                None => origin.to_owned(),
            };
            println!("{name}: {value} ({whose})");
        }
        self.print_protection(&resolution.config, &decide);
        resolution.left_out.iter().for_each(|bad| println!("passed over: {bad}"));
        Ok(())
    }

    /// What a person's policy has learnt of them, and what it promises.
    pub(super) fn print_protection(&self, own: &EdgeConfig, decide: &serde_json::Value) {
        let policy = own.policy.name();
        if let Some(Learnt { wake, bed, weeks, sees_no_sleep }) = Learnt::of(decide)
            .filter(|it| policy == PolicyName::Routine && own.policy.epsilon > 0.0 && it.weeks > 0)
        {
            let blind =
                if sees_no_sleep { ". Those show no sleep, so nothing is learnt for now" } else { "" };
            println!(
                "learnt: up at {wake} and in bed at {bed}; weeks that have given a noisy answer: {weeks}{blind}"
            );
        }
        let promise = policy.promise(own.app.as_str());
        let terms = format!(
            " Here ε is {}, and the days until a reading has any effect are at least {}.",
            own.policy.epsilon, own.policy.delay_days
        );
        println!(
            "promise: {}{}",
            promise.statement(),
            if promise == Promise::EachWeek { &terms } else { "" }
        );
    }

    pub fn export(&self, id: &str) -> Result<()> {
        let (state, decisions) = (self.deployment.state(id)?, (self.archives)()?.decisions_of(id)?);
        if state.is_empty() && decisions.is_empty() {
            return Err(self.unknown(id, ""));
        }
        let all = json!({ "user": id, "infer": state.infer, "decide": state.decide, "decisions": decisions });
        Ok(serde_json::to_writer_pretty(std::io::stdout().lock(), &all).map(|()| println!())?)
    }
}

//! Which policies and parameters are tried.

use adaparl_edge::{
    ActionName, AppName, BadSetting, Parameter, PolicyConfig, PolicyName, TypedProgramme, within,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

const MAX_VALUES: usize = 100;

/// What `schedule` sends in the classroom if no programme is given: change content, break, disable VR, break, no change.
const LESSON_PLAN: [f64; 5] = [4.0, 1.0, 3.0, 1.0, 5.0];

/// The config's `[compare]`. Each list sweeps one parameter, with the others as in `[policy]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompareConfig {
    /// How many seeds, counting up from `--seed`.
    pub seeds: u32,
    /// The policies to run. `None` is all that the application can run.
    pub policies: Option<Vec<PolicyName>>,
    /// For `adaparl` and `fixed`.
    pub zeta: Vec<f64>,
    /// For `adaparl`.
    pub lambda_percent: Vec<f64>,
    /// For `random`.
    pub p: Vec<f64>,
    /// For `shield`.
    pub budget_bits: Vec<f64>,
    /// For `routine`.
    pub epsilon: Vec<f64>,
    /// For `schedule` and `routine`.
    pub thrift: Vec<f64>,
    /// How many days at the start of each life are not scored.
    pub warm_up_days: u16,
    /// The guard's set-back while the person is away, in degrees of `thermostat.unit`.
    pub setback: Option<f64>,
    /// The guard's lowest set-point while the person is up.
    pub boost: Option<f64>,
}

impl Default for CompareConfig {
    fn default() -> Self {
        Self {
            seeds: 3,
            policies: None,
            zeta: vec![0.2, 0.4, 0.6, 0.8],
            lambda_percent: vec![40.0, 60.0, 80.0, 100.0],
            p: vec![0.1, 0.3, 0.5, 0.7],
            budget_bits: vec![0.0, 0.5, 1.0, 2.0],
            epsilon: vec![0.5, 1.0, 2.0, 4.0],
            thrift: vec![0.25, 0.5, 0.75, 1.0],
            warm_up_days: 0,
            setback: None,
            boost: None,
        }
    }
}

/// A parameter's value in `policy`.
pub(crate) fn value_of(parameter: Parameter, policy: &PolicyConfig) -> f64 {
    json!(policy)[parameter.key].as_f64().unwrap_or_default()
}

/// `policy` with another value of a parameter.
pub(crate) fn with_value(parameter: Parameter, policy: &PolicyConfig, value: f64) -> PolicyConfig {
    let mut keys = json!(policy);
    keys[parameter.key] = value.into();
    serde_json::from_value(keys).expect("a swept key holds a number")
}

/// A policy with its parameters.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Setting {
    pub name: String,
    /// What to add to `run` or `serve` to get it.
    pub flags: String,
    pub policy: PolicyConfig,
    /// The one parameter that differs from the config's, if any.
    pub swept: Option<Parameter>,
}

impl Setting {
    pub fn new(policy: PolicyConfig, swept: Option<Parameter>, app: AppName) -> Self {
        let (mut name, mut flags) = (policy.name().to_string(), format!("--policy {}", policy.name()));
        for parameter in parameters(policy.name(), app) {
            let value = value_of(parameter, &policy);
            name += &format!(", {} {value}", parameter.symbol);
            flags += &format!(" --set policy.{}={value}", parameter.key);
        }
        if let (PolicyName::Schedule, Some(plan @ TypedProgramme::ByStage(_))) =
            (policy.name(), &policy.programme)
        {
            flags += &format!(" --set 'policy.programme={}'", json!(plan));
        }
        Self { name, flags, policy, swept }
    }
}

/// What a policy does and what its parameters mean, for a reader who has not seen the manual.
pub(crate) fn explain(policy: PolicyName, app: AppName) -> String {
    let parameters =
        parameters(policy, app).map(|parameter| format!(" {}: {}.", parameter.symbol, parameter.meaning));
    policy.summary().replace('`', "")
        + " "
        + policy.promise(app.as_str()).statement()
        + &parameters.collect::<String>()
}

/// Those that make a difference in `app`.
fn parameters(policy: PolicyName, app: AppName) -> impl Iterator<Item = Parameter> {
    policy.trade_offs().iter().copied().filter(move |parameter| !parameter.needs_planner || app.has_house())
}

impl CompareConfig {
    /// The seeds to run.
    pub fn seeds_from(&self, first: u64) -> Result<Vec<u64>, BadSetting> {
        let count = within("compare.seeds", self.seeds, 1..=1000)?;
        Ok((0..count).map(|index| first.wrapping_add(index.into())).collect())
    }

    /// Each policy as `base` sets it, followed by its sweeps.
    pub(crate) fn settings(&self, base: &PolicyConfig, app: AppName) -> Result<Vec<Setting>, BadSetting> {
        let plan = (app == AppName::Classroom)
            .then(|| TypedProgramme::ByStage(LESSON_PLAN.map(ActionName::Number).into()));
        let programme = base.programme.clone().or(plan);
        let all = PolicyName::ALL
            .iter()
            .copied()
            .filter(|name| name.check(app.as_str(), programme.is_some()).is_ok());
        let names = self.policies.clone().unwrap_or_else(|| all.collect());
        if names.is_empty() {
            return Err(BadSetting::new("compare.policies", "must name at least one"));
        }
        let mut settings: Vec<Setting> = Vec::new();
        let mut add = |policy: PolicyConfig, swept| {
            if settings.iter().all(|known| known.policy != policy) {
                settings.push(Setting::new(policy, swept, app));
            }
        };
        for name in names {
            let programme =
                if name == PolicyName::Schedule { programme.clone() } else { base.programme.clone() };
            let policy = PolicyConfig { name: Some(name), programme, ..base.clone() };
            add(policy.clone(), None);
            for parameter in parameters(name, app) {
                for value in self.values(parameter, app)? {
                    add(with_value(parameter, &policy, value), Some(parameter));
                }
            }
        }
        Ok(settings)
    }

    fn values(&self, parameter: Parameter, app: AppName) -> Result<Vec<f64>, BadSetting> {
        let (key, lists) = (format!("compare.{}", parameter.key), json!(self));
        let values = lists[parameter.key].as_array().map_or(&[][..], Vec::as_slice);
        if values.len() > MAX_VALUES {
            return Err(BadSetting { key, problem: format!("may hold at most {MAX_VALUES} values") });
        }
        // A custom application learns faster, so the usual sweeps end before its privacy begins.
        let further: &[f64] = match parameter.key {
            _ if app != AppName::Custom || lists[parameter.key] != json!(Self::default())[parameter.key] => {
                &[]
            }
            "zeta" => &[0.95, 0.99, 1.0],
            "p" => &[0.9],
            _ => &[],
        };
        let values =
            values.iter().map(|value| value.as_f64().unwrap_or(f64::NAN)).chain(further.iter().copied());
        values.map(|value| parameter.check("compare", value)).collect()
    }
}

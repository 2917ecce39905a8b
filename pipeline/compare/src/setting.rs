//! Which policies and parameters are tried.

use adaparl_edge::{BadSetting, PolicyConfig, PolicyName, within};
use serde::{Deserialize, Serialize};

const MAX_VALUES: usize = 100;

/// The config's `[compare]`. Each list sweeps one parameter, with the others as in `[policy]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompareConfig {
    /// How many seeds, counting up from `--seed`.
    pub seeds: u32,
    /// The policies to run.
    pub policies: Vec<PolicyName>,
    /// For `adaparl` and `fixed`.
    pub zeta: Vec<f64>,
    /// For `adaparl`.
    pub lambda_percent: Vec<f64>,
    /// For `random`.
    pub p: Vec<f64>,
    /// For `shield`.
    pub budget_bits: Vec<f64>,
}

impl Default for CompareConfig {
    fn default() -> Self {
        use PolicyName::*;
        Self {
            seeds: 3,
            policies: vec![None, Random, Fixed, Adaparl, Constant, Routine, Shield],
            zeta: vec![0.2, 0.4, 0.6, 0.8],
            lambda_percent: vec![40.0, 60.0, 80.0, 100.0],
            p: vec![0.1, 0.3, 0.5, 0.7],
            budget_bits: vec![0.0, 0.5, 1.0, 2.0],
        }
    }
}

/// A parameter that is swept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Parameter {
    Zeta,
    LambdaPercent,
    P,
    BudgetBits,
}

impl Parameter {
    pub fn of(policy: PolicyName) -> &'static [Self] {
        match policy {
            PolicyName::Random => &[Self::P],
            PolicyName::Fixed => &[Self::Zeta],
            PolicyName::Adaparl => &[Self::Zeta, Self::LambdaPercent],
            PolicyName::Shield => &[Self::BudgetBits],
            PolicyName::None | PolicyName::Constant | PolicyName::Routine => &[],
        }
    }

    /// Its key in `[policy]`, and its name in a report.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Zeta => ("zeta", "ζ"),
            Self::LambdaPercent => ("lambda_percent", "λ%"),
            Self::P => ("p", "p"),
            Self::BudgetBits => ("budget_bits", "budget"),
        }
    }

    pub fn get(self, policy: &PolicyConfig) -> f64 {
        match self {
            Self::Zeta => policy.zeta,
            Self::LambdaPercent => policy.lambda_percent.unwrap_or_default(),
            Self::P => policy.p,
            Self::BudgetBits => policy.budget_bits,
        }
    }

    fn set(self, mut policy: PolicyConfig, value: f64) -> PolicyConfig {
        match self {
            Self::Zeta => policy.zeta = value,
            Self::LambdaPercent => policy.lambda_percent = Some(value),
            Self::P => policy.p = value,
            Self::BudgetBits => policy.budget_bits = value,
        }
        policy
    }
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
    fn new(policy: PolicyConfig, swept: Option<Parameter>) -> Self {
        let (mut name, mut flags) = (policy.name().to_string(), format!("--policy {}", policy.name()));
        for parameter in Parameter::of(policy.name()) {
            let ((key, symbol), value) = (parameter.names(), parameter.get(&policy));
            name += &format!(", {symbol} {value}");
            flags += &format!(" --set policy.{key}={value}");
        }
        Self { name, flags, policy, swept }
    }
}

impl CompareConfig {
    /// The seeds to run.
    pub fn seeds_from(&self, first: u64) -> Result<Vec<u64>, BadSetting> {
        let count = within("compare.seeds", self.seeds, 1..=1000)?;
        Ok((0..count).map(|index| first.wrapping_add(index.into())).collect())
    }

    /// Each policy as `base` sets it, followed by its sweeps.
    pub(crate) fn settings(&self, base: &PolicyConfig) -> Result<Vec<Setting>, BadSetting> {
        if self.policies.is_empty() {
            return Err(BadSetting { key: "compare.policies", problem: "must name at least one".to_owned() });
        }
        let mut settings: Vec<Setting> = Vec::new();
        let mut add = |setting: Setting| {
            if settings.iter().all(|known| known.policy != setting.policy) {
                settings.push(setting);
            }
        };
        for &name in &self.policies {
            let policy = PolicyConfig { name: Some(name), ..base.clone() };
            add(Setting::new(policy.clone(), None));
            for &parameter in Parameter::of(name) {
                for &value in self.values(parameter)? {
                    add(Setting::new(parameter.set(policy.clone(), value), Some(parameter)));
                }
            }
        }
        Ok(settings)
    }

    fn values(&self, parameter: Parameter) -> Result<&[f64], BadSetting> {
        let (key, values, most) = match parameter {
            Parameter::Zeta => ("compare.zeta", &self.zeta, 1.0),
            Parameter::LambdaPercent => ("compare.lambda_percent", &self.lambda_percent, 100.0),
            Parameter::P => ("compare.p", &self.p, 1.0),
            Parameter::BudgetBits => ("compare.budget_bits", &self.budget_bits, 8.0),
        };
        if values.len() > MAX_VALUES {
            return Err(BadSetting { key, problem: format!("may hold at most {MAX_VALUES} values") });
        }
        values.iter().try_for_each(|&value| within(key, value, 0.0..=most).map(drop))?;
        Ok(values)
    }
}

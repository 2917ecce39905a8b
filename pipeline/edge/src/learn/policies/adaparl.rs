//! `adaparl`: Q-learning whose reward is penalised while the mutual information is near its fitted maximum.

use super::{Parameter, Policy, Promise, none};

impl Parameter {
    /// The weight of the penalty.
    pub const ZETA: Self =
        Self::new("zeta", "ζ", 1.0, "how much privacy weighs against utility in the reward");
    /// Where the penalty starts.
    pub const LAMBDA_PERCENT: Self = Self::new(
        "lambda_percent",
        "λ%",
        100.0,
        "the share of the greatest mutual information so far above which rewards are penalised",
    );
}

pub(super) const POLICY: Policy = Policy {
    lambda_bits: Some(|parameters, growth| growth.maximum() * parameters.lambda_percent / 100.0),
    trade_offs: &[Parameter::ZETA, Parameter::LAMBDA_PERCENT],
    ..Policy::new(
        Promise::Penalty,
        "The paper's policy. It penalises rewards only while actions tell too much.",
        none::choose,
    )
};

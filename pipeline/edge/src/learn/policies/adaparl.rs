//! `adaparl`: Q-learning whose reward is penalised while the mutual information is near its fitted maximum.

use super::{Policy, none};

pub(super) const POLICY: Policy = Policy {
    lambda_bits: Some(|parameters, growth| growth.maximum() * parameters.lambda_percent / 100.0),
    trade_offs: &["zeta", "lambda_percent"],
    ..none::POLICY
};

//! `fixed`: adaPARL with λ = 0, so that every reward is penalised.

use super::{Parameter, Policy, Promise, none};

pub(super) const POLICY: Policy = Policy {
    lambda_bits: Some(|_, _| 0.0),
    trade_offs: &[Parameter::ZETA],
    ..Policy::new(Promise::Penalty, "Penalises every reward by what actions tell of states.", none::choose)
};

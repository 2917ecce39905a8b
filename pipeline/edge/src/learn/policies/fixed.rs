//! `fixed`: adaPARL with λ = 0, so that every reward is penalised.

use super::{Policy, none};

pub(super) const POLICY: Policy =
    Policy { lambda_bits: Some(|_, _| 0.0), trade_offs: &["zeta"], ..none::POLICY };

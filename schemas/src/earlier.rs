//! Records in the schemas of earlier releases, and how each datum becomes today's.
//!
//! Version 2 added fields whose default is a zero byte, each at the very end of its datum. Version 3 added last
//! branches to two unions, which changes no datum, let a decision's state be null, and added a last field to an estimate.

use std::borrow::Cow;

use smol_str::SmolStr;

use crate::Datum;
use crate::framing::Earlier;

pub(crate) const SENSOR_EVENTS: Earlier =
    &[(0x9e738cf8d8afed79, |datum| datum.into()), (0xc31061784d86fa0e, |datum| with_null_in(datum, &[3]))];
pub(crate) const OBSERVATIONS: Earlier = &[
    (0x06a5438ffe87e7a3, |datum| with_null_in(datum, &[0])),
    (0x5e74237263e54243, |datum| with_null_in(&with_null_in(datum, &[0, 1]), &[0]).into_owned().into()),
];
pub(crate) const DECISIONS: Earlier = &[
    (0x11d333ba5855e92f, |datum| with_known_state(datum).into()),
    (0xf763c80722e59fee, |datum| with_known_state(&with_nulls(datum, 6)).into()),
];

/// A datum with `count` more fields, each null or empty.
fn with_nulls(datum: &[u8], count: usize) -> Cow<'_, [u8]> {
    datum.iter().copied().chain(std::iter::repeat_n(0, count)).collect()
}

/// A datum of a user, a time and a body, with one more field if the body is one of the union's `branches`.
fn with_null_in<'a>(datum: &'a [u8], branches: &[i64]) -> Cow<'a, [u8]> {
    let branch = |bytes: &mut &[u8]| SmolStr::read(bytes).and(i64::read(bytes)).and(i64::read(bytes));
    if branch(&mut &*datum).is_some_and(|own| branches.contains(&own)) {
        with_nulls(datum, 1)
    } else {
        datum.into()
    }
}

/// A decision's datum with a union's index before its state, which follows the fields of its action.
fn with_known_state(datum: &[u8]) -> Vec<u8> {
    const SECOND_BRANCH: u8 = 2;
    let mut rest = datum;
    match crate::Action::read(&mut rest) {
        Some(_) => [&datum[..datum.len() - rest.len()], &[SECOND_BRANCH], rest].concat(),
        None => Vec::new(),
    }
}

//! Why something that came from a home was not taken.

/// Why a message, a request or one value in it was not taken. No message quotes a reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Refusal {
    #[error("the value is unavailable, unknown, null or NaN, which counts as a gap")]
    Missing,
    #[error("the value is out of range: check the home's unit")]
    OutOfRange,
    #[error("the value does not suit the sensor's role: check the home's sensors")]
    WrongKind,
    #[error("the sensor's name suggests no role: give it one in the home's sensors")]
    NoRole,
    #[error("a sensor's name must be 1 to 256 bytes long")]
    Name,
    #[error("the time is neither like 2026-01-05T06:58:12Z nor Unix time")]
    Time,
    #[error("the payload is not well-formed")]
    Malformed,
    #[error("a known token is needed, as `Authorization: Bearer TOKEN`")]
    NoToken,
    #[error("the token is not for this home")]
    OtherHome,
    #[error("a request may hold at most 1 MiB and 5000 readings")]
    TooLarge,
    #[error("the body took too long to arrive")]
    TooSlow,
    #[error("too many requests for this home: send readings together, or raise http.requests_per_second")]
    TooFast,
    #[error("the sensor log cannot take readings now: send them again")]
    Unavailable,
    #[error("the state must be one of custom.states")]
    State,
    #[error("a reward must be a number from -1 to 1")]
    Reward,
}

impl Refusal {
    /// Every cause with its name in metrics, in the order of their discriminants.
    pub const ALL: [(Self, &'static str); 15] = [
        (Self::Missing, "missing"),
        (Self::OutOfRange, "out_of_range"),
        (Self::WrongKind, "wrong_kind"),
        (Self::NoRole, "no_role"),
        (Self::Name, "name"),
        (Self::Time, "time"),
        (Self::Malformed, "malformed"),
        (Self::NoToken, "no_token"),
        (Self::OtherHome, "other_home"),
        (Self::TooLarge, "too_large"),
        (Self::TooSlow, "too_slow"),
        (Self::TooFast, "too_fast"),
        (Self::Unavailable, "unavailable"),
        (Self::State, "state"),
        (Self::Reward, "reward"),
    ];
}

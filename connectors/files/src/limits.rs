//! The sizes past which a file is refused.

/// The longest line, and the longest row of a table. It also bounds an object of JSON.
pub const MAX_LINE_BYTES: usize = 256 * 1024;

/// The most columns in a table, as in a spreadsheet.
pub const MAX_COLUMNS: usize = 16_384;

/// The most columns in an audited log, each of which is tested.
pub const MAX_LOG_COLUMNS: usize = 1_024;

/// How many lines from the top a header is looked for.
pub const HEADER_SEARCH_LINES: usize = 100;

/// The most users in one replay or log.
pub const MAX_USERS: usize = 1_000_000;

/// The most cells that one user of a log may have.
pub const MAX_CELLS_PER_USER: usize = 40_000_000;

/// The most sensor names in one replay.
pub const MAX_SENSORS: usize = 200_000;

/// The most distinct labels, states or named actions.
pub const MAX_LABELS: usize = 10_000;

/// How many times its own size a gzip file may unpack to. Sensor logs stay below 50.
pub const MAX_GZIP_RATIO: u64 = 250;

/// What a gzip file may unpack to whatever its own size.
pub const GZIP_ALLOWANCE_BYTES: u64 = 16 * 1024 * 1024;

/// The longest run of missing hours that is filled in a weather file.
pub const MAX_MISSING_HOURS: usize = 72;

/// The days that all users' rows may span together, besides [`SPAN_DAYS_PER_ROW`].
pub const SPAN_ALLOWANCE_DAYS: u64 = 3_650;

/// The further days that each row allows. Every day costs hundreds of steps, however few rows it has.
pub const SPAN_DAYS_PER_ROW: u64 = 7;

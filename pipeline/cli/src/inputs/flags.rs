//! The flags that say how to read tables, which `run`, `compare`, `send` and `audit` share.

use adaparl_files::ReadOptions;
use anyhow::Result;

use crate::config::Config;

#[derive(clap::Args, Default)]
pub struct ReadFlags {
    /// A file's own name, or position from 1, for a column: time, user, time_zone or ignore; sensor,
    /// attribute, value, state, reward or label in a recording; action, state, end, metric or value in a log. May be repeated
    #[arg(long, value_name = "OURS=THEIRS", value_parser = column)]
    column: Vec<(String, String)>,
    /// Makes the files that name no user all this one
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    as_user: Option<String>,
}

fn column(text: &str) -> Result<(String, String), &'static str> {
    let (ours, theirs) = text.split_once('=').ok_or("write it as in action=heating_target")?;
    Ok((ours.trim().to_lowercase(), theirs.trim().to_owned()))
}

impl ReadFlags {
    pub fn is_given(&self) -> bool {
        !self.column.is_empty() || self.as_user.is_some()
    }

    pub fn options(&self, config: &Config) -> Result<ReadOptions> {
        Ok(ReadOptions {
            columns: self.column.clone(),
            has_truth: false,
            as_user: self.as_user.clone(),
            time_zone: config.is_set("time_zone").then(|| config.time_zone()).transpose()?,
            input: config.run.input.clone(),
        })
    }
}

//! `adaparl guard`.

use std::path::PathBuf;
use std::time::Duration;

use adaparl_home::service::{LogError, News, NewsFeed, Site, run_guard};
use adaparl_kafka::{Carried, Error, Reader, Start};
use adaparl_schemas::{Control, Decision, SensorEvent};
use anyhow::Result;

use super::sensor_topic;
use crate::config::Config;

const RECORDS_PER_POLL: usize = 10_000;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:
  adaparl guard --config homes.toml --brokers localhost:9092")]
pub struct Args {
    /// Where it keeps holds, timers and its last writes
    #[arg(long, value_name = "DIR", default_value = "adaparl-state", env = "ADAPARL_STATE")]
    state: PathBuf,
}

/// The guard starts at each topic's end, since an old control is of no use.
struct Topics {
    readings: Reader<SensorEvent>,
    decisions: Reader<Decision>,
    controls: Reader<Control>,
}

pub fn run(args: &Args, site: &Site, config: &Config) -> Result<()> {
    let kafka = &config.fleet.kafka;
    let topics = Topics {
        readings: Reader::alone(kafka, Start::Latest)?,
        decisions: Reader::alone(kafka, Start::Latest)?,
        controls: Reader::alone(kafka, Start::Latest)?,
    };
    Ok(run_guard(site, config.edge.thermostat.unit, &args.state, sensor_topic::connect(kafka)?, topics)?)
}

impl NewsFeed for Topics {
    fn poll(&mut self) -> Result<Vec<News>, LogError> {
        let mut news = drain(&mut self.readings, News::Sensed)?;
        news.extend(drain(&mut self.decisions, News::Decided)?);
        news.extend(drain(&mut self.controls, News::Control)?);
        Ok(news)
    }
}

fn drain<R: Carried>(reader: &mut Reader<R>, news: fn(R) -> News) -> Result<Vec<News>, Error> {
    let records = std::iter::from_fn(|| reader.poll(Duration::ZERO).transpose());
    records.take(RECORDS_PER_POLL).map(|record| record.map(news)).collect()
}

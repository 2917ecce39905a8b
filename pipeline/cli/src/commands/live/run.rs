//! `adaparl run`, live: `ingest`, the stages, the cloud and `guard` in one process.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use adaparl_home::service::{HttpServer, LocalPipeline, LocalSettings, Site, run_guard, run_ingest};
use anyhow::Result;

use crate::config::Config;
use crate::out_dir;

const STATE: &str = "state";

/// Stops the other services when one ends, however it ends.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub fn run(out: Option<&Path>, site: &Site, config: &Config) -> Result<()> {
    let limits = config.locate(config.fleet.cloud.limits())?;
    let settings = LocalSettings {
        edge: &config.edge,
        key: config.key()?,
        cloud: Box::new(move |action| limits.control(action)),
        flush_interval: config.locate(config.fleet.archive.longest_wait())?,
    };
    let http = HttpServer::bind(&config.live.http, &site.homes)?;
    let folder = match out.filter(|out| LocalPipeline::has_run_in(&out.join(STATE))) {
        Some(earlier_run) => earlier_run.to_owned(),
        None => out_dir::create(out)?,
    };
    let state = folder.join(STATE);
    let (pipeline, feed) = LocalPipeline::open(&state, &folder, settings)?;
    fs::write(folder.join(Config::FILE), toml::to_string(&config.recorded())?)?;
    let shown = folder.display();
    println!("Running live until Ctrl-C. To go on from where it stops, give --out {shown}");

    let pipeline = Arc::new(pipeline);
    thread::scope(|scope| {
        let ingest = scope.spawn(|| {
            let _stop = StopOnDrop(&site.stop);
            run_ingest(site, http, &state, pipeline.clone())
        });
        // With no broker the feed is dropped here, so that no news piles up in it.
        let guard = site.broker.is_some().then_some(feed).map(|feed| {
            scope.spawn(|| {
                let _stop = StopOnDrop(&site.stop);
                run_guard(site, &state, pipeline.clone(), feed)
            })
        });
        let stop = StopOnDrop(&site.stop);
        let timed = pipeline.keep_time(site);
        drop(stop);
        let mut services = [ingest].into_iter().chain(guard);
        timed.and(
            services.try_for_each(|service| {
                service.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }),
        )
    })?;
    println!("Stopped. To see what the actions tell: adaparl audit {shown}");
    Ok(())
}

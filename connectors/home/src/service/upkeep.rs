//! Keeps a site's homes up to date with the fleet's settings, the registry, the token files and, on request, the config.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use adaparl_runtime::status::Component;
use adaparl_runtime::{Follower, HomeRegistry, LogError};

use super::tokens::TokenReader;
use super::{Error, Site};
use crate::HomeConfig;
use crate::config::{Change, Entry};
use adaparl_edge::BadSetting;

const INTERVAL: Duration = Duration::from_millis(250);
const TOKENS_INTERVAL: Duration = Duration::from_secs(2);

/// Reads the registry and the tokens, and goes on following them. `reloaded` gives the config's homes when
/// they have been read again.
pub fn keep_up(
    site: &Site,
    mut settings: Follower,
    mut registry: impl HomeRegistry + 'static,
    mut reloaded: impl FnMut() -> Option<BTreeMap<String, HomeConfig>> + Send + 'static,
) -> Result<(), Error> {
    // The guard is given no tokens.
    let mut tokens = (site.status.component != Component::Guard).then(TokenReader::default);
    take_changes(site, &mut registry).map_err(Error::Feed)?;
    tokens.iter_mut().try_for_each(|tokens| tokens.read(site))?;

    let (site, mut tokens_read, mut was_failing) = (site.clone(), Instant::now(), false);
    thread::spawn(move || {
        while site.is_running() {
            thread::sleep(INTERVAL);
            if let Some(settings) = settings.news() {
                let followed = site.homes_mut().follow(&settings);
                report(&site, followed.unwrap_or_else(|bad| (Vec::new(), vec![bad])));
                registry.rewind();
            }
            let outcome = take_changes(&site, &mut registry);
            if let (false, Err(cause)) = (std::mem::replace(&mut was_failing, outcome.is_err()), outcome) {
                tracing::warn!("the registry of homes cannot be read: {cause}");
            }
            let configs = reloaded();
            if let Some(configs) = &configs {
                let outcome = site.homes_mut().configure(configs);
                let changed = outcome.0.len();
                report(&site, outcome);
                tracing::info!(changed, "the config's homes were read again");
            }
            if let Some(tokens) =
                tokens.as_mut().filter(|_| configs.is_some() || tokens_read.elapsed() >= TOKENS_INTERVAL)
            {
                tokens.read(&site).ok();
                tokens_read = Instant::now();
            }
        }
    });
    Ok(())
}

fn report(site: &Site, (changes, refusals): (Vec<Change>, Vec<BadSetting>)) {
    refusals.iter().for_each(|bad| tracing::error!("{bad}. That home stays as it was"));
    changes.iter().for_each(|change| site.tell(change));
}

fn take_changes(site: &Site, registry: &mut impl HomeRegistry) -> Result<(), LogError> {
    registry.changes(&mut |name, json| {
        let entry = json.map(Entry::read).transpose().map_err(|cause| BadSetting::new(name, cause));
        let mut homes = site.homes_mut();
        let change = entry.and_then(|mut entry| {
            entry
                .iter_mut()
                .filter(|_| site.status.component == Component::Guard)
                .for_each(|entry| entry.token = None);
            homes.register(name, entry.as_ref())
        });
        // Its old entry must not go on, since the new one may have been meant to revoke its token.
        let change = change.or_else(|bad| {
            tracing::error!("a registered home is left out: {bad}");
            homes.register(name, None)
        });
        drop(homes);
        change.iter().for_each(|change| site.tell(change));
    })
}

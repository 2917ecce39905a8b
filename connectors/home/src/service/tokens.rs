//! Homes' tokens, from where the config says that they are.

use std::collections::HashSet;
use std::path::Path;

use adaparl_schemas::SmolStr;

use super::{Site, secret};
use crate::HomeConfig;
use crate::config::{TokenHash, TokenSource};
use adaparl_edge::BadSetting;

const MIN_TOKEN_BYTES: usize = 16;

/// The hash of a token that is long enough. `key` says where it came from.
pub fn hash_token(key: &str, token: &str) -> Result<blake3::Hash, BadSetting> {
    let token = token.trim();
    let usable = token.len() >= MIN_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic());
    let problem = format_args!(
        "must hold a token of {MIN_TOKEN_BYTES} or more characters, as `openssl rand -hex 32` prints"
    );
    BadSetting::unless(usable, key, problem).map(|()| blake3::hash(token.as_bytes()))
}

/// The hash of the token that a home's table points to, if it does.
pub fn configured_token(config: &HomeConfig) -> Result<Option<blake3::Hash>, BadSetting> {
    let from_variable = || config.token_env.as_deref().map(from_variable);
    config.token_file.as_deref().map(from_file).or_else(from_variable).transpose()
}

fn from_file(path: &Path) -> Result<blake3::Hash, BadSetting> {
    hash_token("token_file", &secret::read_line("token_file", path)?)
}

fn from_variable(name: &str) -> Result<blake3::Hash, BadSetting> {
    // Not quoted, since a token may have been written here by mistake.
    let unset = |_| BadSetting::new("token_env", "names an environment variable that is not set");
    hash_token("token_env", &std::env::var(name).map_err(unset)?)
}

/// Reads the tokens again and again, so that one which is changed or deleted stops working.
#[derive(Default)]
pub(super) struct TokenReader {
    unreadable: HashSet<SmolStr>,
}

impl TokenReader {
    /// A home whose token cannot be read has none, and is named once. It fails only if that leaves no home to serve.
    pub fn read(&mut self, site: &Site) -> Result<(), BadSetting> {
        let homes = Vec::from_iter(site.homes().configured().filter(|home| home.token.is_some()).cloned());
        let mut last_refusal = None;
        self.unreadable.retain(|name| homes.binary_search_by_key(&name, |home| &home.name).is_ok());
        for home in &homes {
            let token = match home.token.as_deref() {
                Some(TokenSource::File(path)) => from_file(path),
                Some(TokenSource::Variable(name)) => from_variable(name),
                None => continue,
            };
            let hash = token.as_ref().ok().map(|hash| TokenHash::from(*hash));
            if site.homes().token(&home.name) != hash.as_ref() {
                site.homes_mut().set_token(&home.name, hash);
            }
            match token.map_err(|bad| bad.under(&format!("homes.{}", home.name))) {
                Ok(_) => drop(self.unreadable.remove(&home.name)),
                Err(bad) if self.unreadable.insert(home.name.clone()) => {
                    tracing::warn!(
                        "{}. Its requests are refused until that is mended",
                        last_refusal.insert(bad)
                    );
                }
                Err(_) => {}
            }
        }
        last_refusal.filter(|_| self.unreadable.len() == site.homes().iter().len()).map_or(Ok(()), Err)
    }
}

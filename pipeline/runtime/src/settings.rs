//! A deployment's settings, as running services follow them.

use std::sync::Arc;

use adaparl_settings::Document;
use tokio::sync::watch;

/// Where the settings in force are announced to the services of one process.
#[derive(Clone)]
pub struct SettingsInForce(watch::Sender<Arc<Document>>);

/// One service's view of them.
pub struct Follower(watch::Receiver<Arc<Document>>);

impl SettingsInForce {
    /// Starts with these.
    pub fn new(settings: Document) -> Self {
        Self(watch::Sender::new(Arc::new(settings)))
    }

    /// The latest.
    pub fn get(&self) -> Arc<Document> {
        Arc::clone(&self.0.borrow())
    }

    /// Takes settings that were read from the store, unless later ones have been.
    pub fn announce(&self, settings: &Document) {
        self.0.send_if_modified(|known| {
            let is_news = settings.revision() > known.revision();
            if is_news {
                *known = Arc::new(settings.clone());
            }
            is_news
        });
    }

    /// Whether no other service has a clone.
    pub fn is_abandoned(&self) -> bool {
        self.0.sender_count() == 1
    }

    /// Follows the changes from now on.
    pub fn follow(&self) -> Follower {
        Follower(self.0.subscribe())
    }
}

impl Follower {
    /// The latest settings, if they have changed since the last call.
    pub fn news(&mut self) -> Option<Arc<Document>> {
        let latest = self.0.borrow_and_update();
        latest.has_changed().then(|| Arc::clone(&latest))
    }
}

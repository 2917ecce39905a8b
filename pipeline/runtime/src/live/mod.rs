//! The driver for live homes with no Kafka: both stages, the cloud and the archive in one process.

mod deployment;
mod driver;
mod folder;
mod loops;
mod queue;
mod registry;
mod requests;
mod settings;

pub use self::deployment::LiveFolder;
pub use self::driver::LiveDriver;
pub use self::folder::{has_run_in, state_folder};
pub use self::loops::{keep_folder, keep_time};
pub use self::registry::FolderRegistry;
pub use self::settings::FolderSettings;

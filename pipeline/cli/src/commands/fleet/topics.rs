//! `adaparl topics`.

use adaparl_kafka::{Topic, topics};
use anyhow::Result;

use crate::config::Config;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl topics --brokers localhost:9092
  adaparl topics --set kafka.partitions=48 --set kafka.replicas=3")]
pub struct Args {
    /// The cloud's principal in the printed ACLs
    #[arg(long, value_name = "PRINCIPAL", default_value = "User:cloud")]
    cloud_principal: String,
    /// The principal of everything on the trusted side
    #[arg(long, value_name = "PRINCIPAL", default_value = "User:adaparl")]
    trusted_principal: String,
}

pub fn run(args: &Args, config: &Config) -> Result<()> {
    let kafka = &config.fleet.kafka;
    let found = topics::ensure(kafka)?;
    for topic in Topic::ALL {
        let outcome = if found.created.contains(topic) { "created" } else { "checked" };
        println!("{outcome} {}", kafka.topic(*topic));
    }
    println!("Users are spread over {} partitions.\n", found.partitions);
    println!("These ACLs let the cloud read the actions, write its controls, and do nothing else:");
    for rule in topics::acls(kafka, &args.cloud_principal, &args.trusted_principal) {
        println!("{rule}");
    }
    Ok(())
}

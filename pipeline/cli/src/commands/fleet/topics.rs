//! `adaparl topics`.

use adaparl_edge::SecretKey;
use adaparl_kafka::{Topic, topics};
use anyhow::Result;

use crate::config::Config;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl topics --brokers localhost:9092
  adaparl topics --set kafka.partitions=48 --set kafka.replicas=3
  adaparl topics --accept-loss")]
pub struct Args {
    /// Lets the stopped stages go on after a topic was made anew, or lost state or unread input
    #[arg(long)]
    accept_loss: bool,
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
    if args.accept_loss {
        // No step is decided here, so any key will do.
        let accepted = adaparl_kafka::accept_loss(kafka, &config.edge(SecretKey::from_seed(0))?)?;
        accepted.iter().for_each(|sentence| println!("{sentence}"));
        println!("{}", if accepted.is_empty() { "Nothing is lost." } else { "The workers can start again." });
        return Ok(());
    }
    println!("Users are spread over {} partitions.\n", found.partitions);
    println!("These ACLs let the cloud read the actions, write its controls, and do nothing else:");
    for rule in topics::acls(kafka, &args.cloud_principal, &args.trusted_principal) {
        println!("{rule}");
    }
    Ok(())
}

//! `adaparl topics`.

use adaparl_kafka::topics::{self, Wanted};
use adaparl_kafka::{FleetRecord, KafkaConfig, Ticks, Topic};
use anyhow::Result;

use crate::config::{self, Config};
use crate::exit::bad_input;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adaparl topics --brokers localhost:9092
  adaparl topics --set kafka.partitions=48 --set kafka.replicas=3
  adaparl topics --acls --set kafka.prefix=grown
  adaparl topics --accept-loss
  adaparl topics --amend --config fleet.toml")]
pub struct Args {
    /// Lets the stopped stages go on after a topic was made anew, or lost state or unread input
    #[arg(long)]
    accept_loss: bool,
    /// Makes this config the record of the stopped fleet, also where a worker would be refused for it
    #[arg(long, conflicts_with = "accept_loss")]
    amend: bool,
    /// The cloud's principal in the printed ACLs
    #[arg(long, value_name = "PRINCIPAL", default_value = "User:cloud")]
    cloud_principal: String,
    /// The principal of everything on the trusted side
    #[arg(long, value_name = "PRINCIPAL", default_value = "User:adaparl")]
    trusted_principal: String,
    /// The principal that runs `topics`, `restore` and `retire` [default: the trusted one]
    #[arg(long, value_name = "PRINCIPAL")]
    operator_principal: Option<String>,
    /// Only prints the ACLs, and needs no broker
    #[arg(long, conflicts_with_all = ["accept_loss", "amend"])]
    acls: bool,
}

/// Refuses a `kafka.partitions` that is given, and is not that of the topics which exist.
pub fn check_partitions(config: &Config, cure: &str) -> Result<()> {
    let kafka = &config.fleet.kafka;
    match topics::partitions(kafka)? {
        Some(found) if found != kafka.partitions && config.is_set("kafka.partitions") => Err(bad_input(
            format!("kafka.partitions is {} here, and {found} in the fleet. {cure}", kafka.partitions),
        )),
        _ => Ok(()),
    }
}

fn print_acls(args: &Args, kafka: &KafkaConfig) {
    println!("These ACLs let the cloud read the actions, write its controls, and do nothing else:");
    topics::acls(kafka, &args.cloud_principal, &args.trusted_principal)
        .iter()
        .for_each(|rule| println!("{rule}"));
    println!("\nWhoever runs `topics`, `restore` or `retire` needs those of the trusted side, and these:");
    let operator = args.operator_principal.as_ref().unwrap_or(&args.trusted_principal);
    topics::operator_acls(kafka, operator).iter().for_each(|rule| println!("{rule}"));
}

pub fn run(args: &Args, flags: &config::Args) -> Result<()> {
    let given = flags.load_unchecked()?;
    if args.acls {
        given.locate(given.fleet.kafka.check())?;
        print_acls(args, &given.fleet.kafka);
        return Ok(());
    }
    let config = if args.amend { flags.load()?.deployed() } else { flags.load_for_fleet(|_| false)? };
    let kafka = &config.fleet.kafka;
    config.locate(kafka.check())?;
    FleetRecord::read(kafka)?;
    check_partitions(
        &config,
        "To change it, use `adaparl backup`, and `adaparl restore` under another kafka.prefix",
    )?;
    let found = topics::ensure(kafka)?;
    let is_live = |config: &Config| config.is_set("kafka.ticks") && config.fleet.kafka.ticks == Ticks::Live;
    let retention_days = config.is_set("kafka.retention_days").then_some(kafka.retention_days);
    let findings =
        topics::reconcile(kafka, Wanted { retention_days, is_live: is_live(&given) || is_live(&config) })?;
    for topic in Topic::ALL {
        let outcome = if found.created.contains(topic) { "created" } else { "checked" };
        println!("{outcome} {}", kafka.topic(*topic));
    }
    findings.iter().for_each(|sentence| println!("{sentence}"));
    if !found.left_out.is_empty() {
        let settings = Vec::from_iter(found.left_out).join(", ");
        println!(
            "The cluster refused {settings}, so its own values hold. docs/managed-kafka.md says what that changes."
        );
    }
    if args.amend {
        adaparl_kafka::amend(kafka, &config.keyless_edge()?, config.is_set("time_zone"))?;
        println!("The fleet's record now has this config.");
        return Ok(());
    }
    if args.accept_loss {
        let accepted = adaparl_kafka::accept_loss(kafka, &config.keyless_edge()?)?;
        accepted.iter().for_each(|sentence| println!("{sentence}"));
        println!("{}", if accepted.is_empty() { "Nothing is lost." } else { "The workers can start again." });
        return Ok(());
    }
    println!("Users are spread over {} partitions.\n", found.partitions);
    print_acls(args, kafka);
    Ok(())
}

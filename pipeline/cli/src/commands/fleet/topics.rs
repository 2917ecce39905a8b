//! `adaparl topics`.

use adaparl_kafka::topics::{self, Wanted};
use adaparl_kafka::{KafkaConfig, Ticks, Topic};
use adaparl_settings::Group;
use anyhow::Result;

use crate::commands::settings;
use crate::config::{self, Config, Store};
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
    /// Then does what `config apply` does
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
    println!(
        "These ACLs let the cloud read the actions and write its controls, and nothing else. The rest are for the trusted side:"
    );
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
    let store = Store::of_fleet(&given)?;
    let stored = store.read()?;
    let config = if args.amend {
        given.under(&store.applied(&given, &stored)?)?
    } else {
        store.for_command(&given, &stored)?
    };
    let kafka = &config.fleet.kafka;
    check_partitions(
        &config,
        "To change it, use `adaparl backup`, and `adaparl restore` under another kafka.prefix",
    )?;
    let found = topics::ensure(kafka)?;
    let has_live_ticks = |config: &Config| config.fleet.kafka.ticks == Ticks::Live;
    // Before a fleet's first worker, only a given key tells.
    let is_live = if stored.is_open(Group::Stages) {
        given.is_set("kafka.ticks") && has_live_ticks(&given)
    } else {
        !args.amend && has_live_ticks(&config)
    };
    let retention_days = config.is_set("kafka.retention_days").then_some(kafka.retention_days);
    let findings = topics::reconcile(kafka, Wanted { retention_days, is_live })?;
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
        return settings::apply(&store, &given);
    }
    if args.accept_loss {
        let accepted = adaparl_fleet::accept_loss(kafka, &config.keyless_edge()?)?;
        accepted.iter().for_each(|sentence| println!("{sentence}"));
        println!("{}", if accepted.is_empty() { "Nothing is lost." } else { "The workers can start again." });
        return Ok(());
    }
    println!("Users are spread over {} partitions.\n", found.partitions);
    print_acls(args, kafka);
    Ok(())
}

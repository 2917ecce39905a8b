//! Prints each user's privacy score and mutual information, with none of the audit's other attackers.

use std::path::PathBuf;

use adaparl_audit::{Options, quick_scores};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    anyhow::ensure!(!paths.is_empty(), "give the folder of a run");
    let mut table = csv::Writer::from_writer(std::io::stdout().lock());
    table.write_record(["user", "clustering_accuracy", "clusters", "mi_bits"])?;
    for score in quick_scores(&paths, &Options::default())? {
        let figures = score.figures;
        table.serialize((score.user, figures.clustering_accuracy, figures.clusters, figures.mi_bits))?;
    }
    Ok(table.flush()?)
}

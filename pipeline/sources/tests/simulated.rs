//! What the stages make of a simulated world.

use adaparl_edge::{DAY, Edge, EdgeConfig, SecretKey};
use adaparl_runtime::Error;
use adaparl_sim::{SimConfig, Simulation};
use adaparl_sources::Source;

#[test]
fn a_home_whose_first_step_is_due_at_the_very_start_is_measured_throughout() {
    const ON_THE_DOT: u32 = 56_277;
    let config = EdgeConfig::default();
    let edge = Edge::new(&config, SecretKey::from_seed(1)).unwrap();
    let sim = SimConfig { users: Some(ON_THE_DOT), days: 1, ..SimConfig::default() };
    let source = Source::Simulated(Simulation::new(&sim, &config, edge.shape(), 5, None).unwrap());
    let mut released = Vec::new();
    let outcome = source.run(ON_THE_DOT as usize - 1, &edge, |_, step| {
        released.extend_from_slice(step);
        Ok::<_, Error>(())
    });
    outcome.unwrap();
    assert_eq!(released[0].action.time % DAY, 0);
    assert_eq!(released.iter().position(|step| step.decision.modelled), None);
}

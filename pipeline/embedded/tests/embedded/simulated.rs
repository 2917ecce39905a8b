//! What the stages make of a simulated world.

use adaparl_edge::{DAY, EdgeConfig};
use adaparl_embedded::{Pipeline, Source};
use adaparl_sim::{SimConfig, Simulation};

use crate::home::edge;

#[test]
fn a_home_whose_first_step_is_due_at_the_very_start_is_measured_throughout() {
    const ON_THE_DOT: u32 = 56_277;
    let config = EdgeConfig::default();
    let edge = edge(&config);
    let sim = SimConfig { users: Some(ON_THE_DOT), days: 1, ..SimConfig::default() };
    let source = Source::Simulated(Simulation::new(&sim, &config, edge.shape(), 5, None).unwrap());
    let mut feed = source.feed(ON_THE_DOT as usize - 1, edge.shape());
    let (mut pipeline, mut events, mut released) = (Pipeline::new(&edge), Vec::new(), Vec::new());
    while feed.next_step(&mut events).unwrap() {
        events.drain(..).for_each(|event| pipeline.submit(&event, &mut released).unwrap());
    }
    assert_eq!(released[0].action.time % DAY, 0);
    assert_eq!(released.iter().position(|step| step.decision.modelled), None);
}

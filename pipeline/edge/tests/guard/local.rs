//! Votes, the set-back and the boost.

use adaparl_edge::apps::thermostat::State::{Away, Relaxed, Sleeping};
use adaparl_edge::guard::GuardEvent;
use adaparl_schemas::Unit;
use serde_json::json;

use crate::rig::{MINUTE, Rig};

const WARM: bool = false;
const COLD: bool = true;

#[test]
fn a_vote_acts_at_once_by_a_little_and_for_a_while() {
    let mut rig = Rig::new(json!({}));
    assert_eq!(rig.live(Relaxed, 1, 23.0), [(1, 23.0)]);
    assert_eq!([WARM; 4].map(|vote| rig.vote(vote)), [Some(22.0), Some(21.0), None, None]);
    assert_eq!(rig.vote(COLD), Some(22.0));
    assert_eq!(rig.live(Relaxed, 30, 23.0), [(20, 23.0)]);
}

#[test]
fn a_programme_may_go_further_than_a_vote_and_resume_ends_it() {
    let mut rig = Rig::new(json!({}));
    assert_eq!(rig.live(Sleeping, 1, 18.0), []);
    assert_eq!(rig.vote(COLD), Some(19.0));
    assert_eq!(rig.live(Relaxed, 5, 22.0), [(5, 22.0)]);
    assert_eq!(rig.vote(COLD), Some(23.0));
    rig.take(GuardEvent::Resume);
    assert_eq!(rig.writes(0), Some(22.0));
}

#[test]
fn a_vote_moves_a_held_set_point_and_stays_within_the_limits() {
    let mut rig = Rig::new(json!({"max": 25}));
    rig.live(Relaxed, 1, 18.0);
    assert_eq!(rig.shows(24.0), Some(24.0));
    assert_eq!(
        [COLD, COLD, WARM, WARM].map(|vote| rig.vote(vote)),
        [Some(25.0), None, Some(24.0), Some(23.0)]
    );
    assert_eq!(rig.live(Relaxed, 10, 18.0), []);
}

#[test]
fn a_vote_that_is_old_redelivered_or_in_shadow_writes_nothing() {
    let mut rig = Rig::new(json!({}));
    assert_eq!(rig.vote_at(COLD, rig.now - 60 * MINUTE), None);
    assert_eq!([rig.now; 2].map(|time| rig.vote_at(COLD, time)), [Some(19.0), None]);
    assert_eq!(Rig::new(json!({"mode": "shadow"})).vote(COLD), None);
}

#[test]
fn unless_asked_the_state_changes_nothing() {
    let mut rig = Rig::new(json!({}));
    assert_eq!([Away, Sleeping, Relaxed].map(|state| rig.live(state, 30, 18.0)), [[], [], []]);
}

#[test]
fn an_empty_home_is_set_back_after_an_hour_and_a_return_ends_it_at_once() {
    let mut rig = Rig::of(json!({"setback": 5}), Unit::C, Unit::F);
    assert_eq!(rig.live(Away, 11, 20.0), [(1, 68.0), (11, 63.0)]);
    assert_eq!(rig.live(Relaxed, 1, 20.0), [(1, 68.0)]);
}

#[test]
fn whoever_is_up_at_night_gets_the_boost_at_once() {
    let mut rig = Rig::new(json!({"boost": 22}));
    assert_eq!(rig.live(Sleeping, 1, 17.0), [(1, 17.0)]);
    assert_eq!(rig.live(Relaxed, 1, 17.0), [(1, 22.0)]);
    assert_eq!(rig.live(Sleeping, 9, 17.0), [(5, 17.0)]);
    assert_eq!(rig.live(Relaxed, 9, 23.0), [(1, 23.0)]);
}

#[test]
fn a_vote_beyond_the_limits_moves_nothing_the_wrong_way() {
    for (dial, vote, other_way) in [(24.0, COLD, 23.0), (12.0, WARM, 16.0)] {
        let mut rig = Rig::settled(json!({"min": 16, "max": 23}));
        assert_eq!(rig.shows(dial), Some(dial));
        assert_eq!([vote, !vote].map(|vote| rig.vote(vote)), [None, Some(other_way)]);
    }
}

#[test]
fn nothing_is_set_back_while_a_tracker_is_at_home_nor_for_over_a_day() {
    let mut rig = Rig::settled(json!({"setback": 3}));
    rig.situation.is_someone_home = true;
    assert_eq!(rig.live(Away, 100, 21.0), []);
    rig.situation.is_someone_home = false;
    assert_eq!(rig.live(Away, 500, 21.0), [(11, 18.0), (251, 21.0)]);
}

//! Whose step comes at each place of the load, and back.

/// Users take turns. In every hundred steps, the first `hot_percent` go to the hot users.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mix {
    users: u64,
    hot_users: u64,
    hot_percent: u64,
}

/// The hot users or the others, and their places in every hundred.
struct Group {
    first_user: u64,
    users: u64,
    first_place: u64,
    places: u64,
}

impl Mix {
    /// Every user gets as many steps as any other.
    pub fn uniform(users: u64) -> Self {
        Self { users, hot_users: 0, hot_percent: 0 }
    }

    /// `None` unless both groups have users and steps.
    pub fn with_hot_keys(users: u64, hot_users: u64, hot_percent: u64) -> Option<Self> {
        let has_both = (1..users).contains(&hot_users) && (1..100).contains(&hot_percent);
        has_both.then_some(Self { users, hot_users, hot_percent })
    }

    /// How many users there are.
    pub fn users(self) -> u64 {
        self.users
    }

    fn group(self, is_hot: bool) -> Group {
        let Self { users, hot_users, hot_percent } = self;
        if is_hot {
            Group { first_user: 0, users: hot_users, first_place: 0, places: hot_percent }
        } else {
            let (users, places) = (users - hot_users, 100 - hot_percent);
            Group { first_user: hot_users, users, first_place: hot_percent, places }
        }
    }

    /// The user at `place`, and how many turns they have had before.
    pub fn turn_at(self, place: u64) -> (u64, u64) {
        let group = self.group(place % 100 < self.hot_percent);
        let rank = place / 100 * group.places + place % 100 - group.first_place;
        (group.first_user + rank % group.users, rank / group.users)
    }

    /// The place of a user's turn.
    pub fn place_of(self, user: u64, turn: u64) -> u64 {
        let group = self.group(user < self.hot_users);
        let rank = turn * group.users + user - group.first_user;
        rank / group.places * 100 + group.first_place + rank % group.places
    }

    /// The most turns that any user has in the first `places`.
    pub fn turns_in(self, places: u64) -> u64 {
        (places.saturating_sub(100)..places).map(|place| self.turn_at(place).1 + 1).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_users_turns_come_in_order_and_lead_back_to_their_place() {
        for (mix, hot_steps) in [(Mix::uniform(7), 0), (Mix::with_hot_keys(50, 3, 80).unwrap(), 800)] {
            let mut turns = vec![0; mix.users as usize];
            for place in 0..1000 {
                let (user, turn) = mix.turn_at(place);
                assert_eq!((turn, mix.place_of(user, turn)), (turns[user as usize], place));
                turns[user as usize] += 1;
                assert_eq!(Some(&mix.turns_in(place + 1)), turns.iter().max());
            }
            assert_eq!(turns[..mix.hot_users as usize].iter().sum::<u64>(), hot_steps);
        }
    }
}

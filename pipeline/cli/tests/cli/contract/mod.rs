//! The rules that every driver keeps. Each is written once, and runs against the live driver and Kafka.

mod driver;
mod log;
mod on_kafka;
mod one_process;
mod time;
mod users;

macro_rules! on_both_drivers {
    ($($module:ident::$rule:ident,)*) => {
        mod live {
            $(#[test]
            fn $rule() {
                super::$module::$rule(super::one_process::OneProcess::start());
            })*
        }

        mod kafka {
            $(#[test]
            fn $rule() {
                super::$module::$rule(super::on_kafka::OnKafka::start());
            })*
        }
    };
}

on_both_drivers! {
    time::an_outage_leaves_a_gap_and_no_false_absence,
    time::a_tick_from_the_future_costs_no_later_step,
    time::a_reading_counts_when_it_arrives_whatever_its_clock_says,
    users::a_person_can_be_shown_set_exported_and_erased_and_a_mistyped_one_cannot,
    users::one_users_bad_readings_cost_nobody_a_step,
}

//! The readers, through their public interface.

mod action_log;
mod bad_input;
mod casas;
mod devices;
mod epw;
mod fixture;
mod limits;
mod real_data;
mod replay;
mod savings;
mod temperatures;
mod times;
mod values;

//! One module per scheme. Callers have validated the arguments against the sizes of the data.

pub mod balance;
pub mod bootstrap;
pub mod buffered;
pub mod crossed;
pub mod cutoff;
pub mod group;
pub mod hash;
pub mod in_order;
pub mod kfold;
pub mod last_out;
mod pairwise;
pub mod purged;
pub mod rolling;
pub mod shuffle;
pub mod similarity;
mod sorted_rows;
pub mod spans;
pub mod stratified;
pub mod stratified_group;
mod windows;

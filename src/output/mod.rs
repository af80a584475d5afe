//! Writes plans as indices, into memory that the caller provides.

mod fold_ids;
mod indices;
mod selection;
mod stack;

pub use fold_ids::write_fold_ids;
pub use indices::{OutputIndex, to_vec, write_indices, write_left_out_rows};
pub use selection::SplitRange;
pub use stack::stack_indices;

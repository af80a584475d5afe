//! A bit-exact implementation of NumPy's legacy random stream.

mod draws;
mod mt19937;
mod shuffle;

pub use draws::draw_below;
pub use mt19937::{Mt19937, STATE_LEN};
pub use shuffle::{draw_permutation, shuffle, shuffle_segments, skip_shuffle, unshuffle};

/// A source of random 32-bit words.
pub trait BitGenerator: std::any::Any + Send + Sync {
    /// Consumes and returns the next words: at least one, and at most `limit`.
    ///
    /// Every draw needs at least one word, so a caller whose `limit` never exceeds its remaining
    /// draws leaves the generator in the same state as NumPy would.
    fn next_words(&mut self, limit: usize) -> &[u32];

    /// Returns an independent generator with the same state.
    fn try_clone(&self) -> crate::Result<Box<dyn BitGenerator>>;

    /// Returns a copy of the generator if it is implemented in Rust, so that copying needs no GIL.
    fn clone_if_native(&self) -> Option<Mt19937> {
        None
    }
}

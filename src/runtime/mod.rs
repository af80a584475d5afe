//! Runtime support: instruction set dispatch, threads, memory and interrupts.

pub mod checksum;
pub mod huge_pages;
pub mod interrupt;
pub mod memory;
pub mod settings;
pub mod sort;
pub mod threads;

/// Compiles an expression once per instruction set, and runs the one that the settings allow.
/// Only code that is inlined into the expression gains from it.
macro_rules! vectorized {
    ($simd:pat => $kernel:expr) => {
        fearless_simd::dispatch!($crate::runtime::settings::get_settings().level, $simd => $kernel)
    };
}
pub(crate) use vectorized;

//! Defines `Py_GIL_DISABLED` when the extension is built for a free-threaded interpreter.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "python")]
    pyo3_build_config::use_pyo3_cfgs();
}

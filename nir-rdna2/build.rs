//! Puts the rule files where the macro can read them.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    nir_library::write_to_out_dir()
}

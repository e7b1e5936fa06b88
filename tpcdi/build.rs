//! Rebuilds the crate when an embedded SQL file is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=sql");
}

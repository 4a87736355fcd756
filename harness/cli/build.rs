fn main() {
    // `include_dir!` cannot tell Cargo about its files.
    println!("cargo::rerun-if-changed=../../corpora");
}

//! Passes on the linker flags that put the tap between LLVM's object files.

fn main() {
    let argument = std::env::var("DEP_GCNDBG_TAP_LINK_ARGUMENT").expect("gcndbg-llvm's build script exports it");
    println!("cargo::rustc-link-arg={argument}");
    println!("cargo::rerun-if-changed=build.rs");
}

//! Lists the files in `src/harnesses`, so that none can be left out of `Harness::ALL`.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/harnesses");
    let names = fs::read_dir("src/harnesses")?.flatten().filter_map(|file| file.file_name().into_string().ok());
    let mut modules: Vec<_> = names.filter_map(|name| Some(name.strip_suffix(".rs")?.to_owned())).collect();
    // Editors and macOS leave hidden files of their own.
    modules.retain(|module| module != "mod" && !module.starts_with('.'));
    modules.sort();
    let listing = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("harnesses.rs");
    fs::write(listing, format!("list!({});", modules.join(", ")))
}

//! Splits the compiled WASM module into parts and generates its JavaScript bindings.
//!
//! This calls the libraries behind `wasm-split-cli` and `wasm-bindgen`, which compile much faster than those programs.

use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
};
use tracing_subscriber::filter::LevelFilter;
use wasm_bindgen_cli_support::Bindgen;
use wasm_split_cli_support::{Options, transform};

type Result = std::result::Result<(), Box<dyn Error>>;

fn split_module(module_path: &Path, main_part_path: &Path, output_directory: &Path) -> Result {
    let module = fs::read(module_path).map_err(|error| format!("cannot read {}: {error}", module_path.display()))?;
    let mut options = Options::new(&module);
    options.output_dir = output_directory;
    options.main_out_path = main_part_path;
    options.main_module = "./core.js";
    transform(options)?;
    Ok(())
}

fn generate_bindings(main_part_path: &Path, output_directory: &Path) -> Result {
    Bindgen::new()
        .input_path(main_part_path)
        .web(true)?
        .typescript(true)
        // The other parts import the linker's exports by their mangled names.
        .keep_lld_exports(true)
        .demangle(false)
        .reset_state_function(true)
        .omit_default_module_path(true)
        .generate(output_directory)?;
    Ok(())
}

fn main() -> Result {
    tracing_subscriber::fmt().with_max_level(LevelFilter::WARN).with_writer(io::stderr).init();
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [module_path, output_directory] = &arguments[..] else {
        return Err("usage: wasm-postprocess MODULE_PATH OUTPUT_DIRECTORY".into());
    };
    let main_part_path = output_directory.join("core.wasm");
    split_module(module_path, &main_part_path, output_directory)?;
    generate_bindings(&main_part_path, output_directory)?;
    Ok(fs::remove_file(main_part_path)?)
}

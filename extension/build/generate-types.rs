//! `./build.sh types`: writes the generated files in `extension/src/protocol`.

fn main() -> std::io::Result<()> {
    #[cfg(not(target_arch = "wasm32"))]
    for (file_name, source) in margay::app::protocol::generate_typescript() {
        std::fs::write(format!("{}/extension/src/protocol/{file_name}", env!("CARGO_MANIFEST_DIR")), source)?;
    }
    Ok(())
}

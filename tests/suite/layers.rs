//! Imports point down the list of layers, and the turn does no I/O.

use std::path::Path;

const LAYERS: [&str; 9] =
    ["cli", "http", "tasks", "tools", "orders", "catalog model web_search", "outbound store", "turn", "domain"];

fn sources(path: &Path) -> Vec<(String, String)> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())],
    }
}

fn module(name: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name);
    sources(&if folder.exists() { folder } else { folder.with_extension("rs") })
}

#[test]
fn imports_point_down() {
    let grouped = regex::Regex::new(r"(?s)\nuse crate::\{(.*?)\n?\};\n").unwrap();
    for (depth, name) in
        LAYERS.iter().enumerate().flat_map(|(depth, names)| names.split(' ').map(move |name| (depth, name)))
    {
        for (path, code) in module(name) {
            for above in LAYERS[..depth].iter().flat_map(|names| names.split(' ')) {
                let in_group = grouped
                    .captures_iter(&code)
                    .any(|group| group[1].starts_with(above) || group[1].contains(&format!("\n    {above}")));
                assert!(!in_group && !code.contains(&format!("crate::{above}")), "{path} imports {above}");
            }
        }
    }
}

#[test]
fn the_turn_has_no_clock_no_io_and_no_async() {
    for (path, code) in module("turn") {
        for forbidden in
            ["async ", "tokio", "std::fs", "std::net", "now()", "new_id(", "Instant", "fastrand::u", "HashMap"]
        {
            assert!(!code.contains(forbidden), "{path} uses {forbidden}");
        }
    }
}

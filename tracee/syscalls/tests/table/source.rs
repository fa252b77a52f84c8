//! The text of a dependency. Rust can't list a crate's constants or fields, and a list by hand would miss new rows.

use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

static METADATA: LazyLock<Value> = LazyLock::new(|| {
    let arguments = ["metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
});

/// `library` is the name by which this crate's tests can import it.
pub fn read(library: &str, file: &str) -> String {
    let own = find(&METADATA["packages"], "name", env!("CARGO_PKG_NAME"));
    let node = find(&METADATA["resolve"]["nodes"], "id", own["id"].as_str().unwrap());
    let package = find(&METADATA["packages"], "id", find(&node["deps"], "name", library)["pkg"].as_str().unwrap());
    fs::read_to_string(Path::new(package["manifest_path"].as_str().unwrap()).with_file_name(file)).unwrap()
}

fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item[key] == value).unwrap_or_else(|| panic!("no {key} is {value}"))
}

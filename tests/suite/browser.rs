//! The pages, the widget and the stock AG-UI and MCP clients, tested in `web/tests`.

#[test]
#[ignore = "needs Node, Chromium and `npm ci` in web/"]
fn the_pages_work_in_a_browser() {
    let mut npm = std::process::Command::new("npm");
    let status = npm
        .arg("test")
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/web"))
        .env("CARTWRIGHT_BIN", env!("CARGO_BIN_EXE_cartwright"))
        .status();
    assert!(status.expect("npm is not installed").success());
}

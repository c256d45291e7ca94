//! The security model names a test for each known kind of fault.

use std::fs;
use std::process::Command;

use crate::harness::repository;

#[test]
fn each_test_that_the_security_model_names_exists() {
    let page = fs::read_to_string(repository("docs/security.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Faults of similar systems")).unwrap();
    let cells = section.lines().filter_map(|row| row.rsplit('|').nth(1));
    let names: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(!names.is_empty());
    for name in names {
        let mut search = Command::new("grep");
        search
            .args(["-rqF", "--include=*.rs", &format!("fn {name}("), "host", "tests/e2e"])
            .current_dir(repository(""));
        assert!(search.status().unwrap().success(), "there is no test {name}");
    }
}

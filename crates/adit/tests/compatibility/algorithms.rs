//! The names and aliases of algorithms, and the names of coins.

use crate::harness::Home;
use crate::snapshot::read_snapshot;

#[test]
fn every_name_selects_its_algorithm() {
    let home = Home::new();
    let listing = home.run_command("algorithms").stdout;
    for line in read_snapshot("algorithms") {
        let (expected, arguments) = line.split_once(": ").unwrap();
        // Credits has only getwork.
        let scheme = if expected == "credits" { "http://" } else { "" };
        let command = format!("config --json -o {scheme}pool.invalid:1 -u wallet {arguments}");
        assert_eq!(home.run_json_command(&command)["pools"][0]["algorithm"], expected, "{line}");
        assert!(
            listing.split_whitespace().any(|word| word == expected),
            "{expected} is not listed"
        );
    }
}

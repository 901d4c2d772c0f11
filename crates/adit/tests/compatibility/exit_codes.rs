//! Exit codes, on which service managers act.

use std::net::TcpListener;

use crate::harness::{CPU_FLAGS, Home, assert_exit_code, get_shim_flags};
use crate::mock_node::MockNode;

#[test]
fn each_outcome_has_its_exit_code() {
    let (home, node) = (Home::new(), MockNode::start());
    let silent_pool = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, node_flags) = (silent_pool.local_addr().unwrap(), node.get_flags());
    for (expected_code, arguments) in [
        (0, format!("{node_flags} --time-limit 0.2")),
        (1, "--config missing.toml".to_owned()),
        (1, format!("{node_flags} --log-file missing/log")),
        (2, "--no-such-flag".to_owned()),
        (4, format!("-o {address} -u wallet --give-up-after 0.2")),
        (5, format!("{node_flags} --coinbase-addr invalid --time-limit 60")),
    ] {
        let mut command = home.create_command(&format!("{CPU_FLAGS} {arguments}"));
        assert_exit_code(&mut command, expected_code);
    }
}

#[test]
fn losing_the_last_device_exits_with_3() {
    let Some(shim_flags) = get_shim_flags() else { return };
    let (home, node) = (Home::new(), MockNode::start());
    let flags = format!("-a sha256d -d 0 --max-restarts 0 --time-limit 60 {}", node.get_flags());
    let mut command = home.create_command(&format!("{flags} {shim_flags}"));
    assert_exit_code(command.env("SHIM_CONTEXT", "fail"), 3);
}

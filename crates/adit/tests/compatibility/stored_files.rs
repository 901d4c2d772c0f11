//! The scratchpad cache and saved blocks.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::{CPU_FLAGS, Home, Process, TIMEOUT, get_source_path, read_fixture};
use crate::mock_node::MockNode;

const ENTRY_BYTES: usize = 32;

/// The scratchpad of block 0 in `scratchpad.bin`, after `addendum`, which is one entry.
fn compute_scratchpad(addendum: &[u8]) -> Vec<u8> {
    let mut bytes: Vec<u8> = (0..33 * ENTRY_BYTES).map(|index| (index * 7 % 251) as u8).collect();
    let word = u64::from_le_bytes(addendum[..8].try_into().unwrap());
    let offset = (word % 33) as usize * ENTRY_BYTES;
    bytes[offset..].iter_mut().zip(addendum).for_each(|(byte, patch)| *byte ^= patch);
    [bytes, addendum.to_vec()].concat()
}

/// The pool replaces block 1, so the share needs the file's tip, undo history and every entry.
#[test]
fn stored_scratchpad_opens_with_its_undo_history() {
    for (path, flags) in [("chosen", "--scratchpad-cache chosen"), ("cache/adit/scratchpad", "")] {
        let (home, listener) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        home.write_file(path, read_fixture("scratchpad.bin"));
        let algorithm = "-a wildkeccak --devices cpu --threads 1";
        let arguments =
            format!("{algorithm} -o {} -u wallet {flags}", listener.local_addr().unwrap());
        let mut miner = Process::spawn(&mut home.create_command(&arguments));
        listener.set_nonblocking(true).unwrap();
        let (stream, _) = miner.wait_for("a connection", |_| listener.accept().ok());
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let mut lines = BufReader::new(&stream).lines();
        let mut read_request = || lines.next().unwrap().unwrap().parse::<Value>().unwrap();

        let login = read_request();
        assert_eq!(
            login["params"]["hi"],
            json!({"height": 1, "block_id": "b1".repeat(32)}),
            "{path}"
        );
        let (addendum, mut blob) = ([0x5a; ENTRY_BYTES], [1; 81]);
        let tip = json!({"height": 1, "block_id": "c1".repeat(32)});
        let addenda =
            json!([{"hi": tip, "prev_id": "b0".repeat(32), "addm": hex::encode(addendum)}]);
        let job = json!({"job_id": "1", "blob": hex::encode(blob), "target": "00004000", "addms": addenda});
        let result = json!({"id": "session", "job": job, "status": "OK"});
        writeln!(&stream, "{}", json!({"id": login["id"], "result": result})).unwrap();

        let share = read_request();
        assert_eq!(share["method"], "submit", "{}", miner.read_stderr());
        hex::decode_to_slice(share["params"]["nonce"].as_str().unwrap(), &mut blob[1..9]).unwrap();
        home.write_file("raw", compute_scratchpad(&addendum));
        let hash = format!("hash {algorithm} --param scratchpad=raw {}", hex::encode(blob));
        assert_eq!(share["params"]["result"], home.run_command(&hash).stdout.trim());
    }
}

#[test]
fn saved_block_is_submitted_to_its_node() {
    let fixture = fs::read_dir(get_source_path("fixtures/block")).unwrap().next().unwrap().unwrap();
    let (name, block) = (fixture.file_name(), fs::read_to_string(fixture.path()).unwrap());
    let default_root = "state/adit/blocks";
    for (root, api, method, flags) in [
        (default_root, "getwork", "getwork", ""),
        ("chosen", "getwork", "getwork", "--block-folder chosen"),
        (default_root, "getblocktemplate", "submitblock", "--coinbase-addr address"),
        (default_root, "monerod", "submit_block", "--daemon -a cn/0"),
    ] {
        let (home, node) = (Home::new(), MockNode::start());
        let directory = format!("{root}/{api}-127.0.0.1-{}", node.port);
        let (saved, refused) =
            (format!("{directory}/{}", name.display()), format!("{directory}/last-refused"));
        home.write_file(&saved, &block);
        home.write_file(&refused, "00ff");
        let arguments = format!("{CPU_FLAGS} {} {flags}", node.get_flags());
        let _miner = Process::spawn(&mut home.create_command(&arguments));

        let mut requests = std::iter::from_fn(|| node.requests.recv_timeout(TIMEOUT).ok());
        let submission = requests.find(|it| it["method"] == method && it["params"][0].is_string());
        assert_eq!(submission.expect(api)["params"], json!([block]));
        assert_ne!(requests.next().expect(api)["params"], json!(["00ff"]));
        assert!(!home.get_path(&saved).exists() && home.get_path(&refused).exists(), "{api}");
    }
}

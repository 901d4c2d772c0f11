//! The Boolberry client against what pools send.

mod session_harness;

use std::sync::Arc;

use adit_core::Scratchpad;
use pools::{DownloadProgress, DropReason, Event, Job, PoolError, Share};
use serde_json::{Value, json};
use session_harness::{SessionHarness, expect_error, expect_job};

/// A block's height and branch.
type Block = (u8, u8);

const DOWNLOADED_BLOCK: Block = (100, 0);

fn format_block_id((height, branch): Block) -> String {
    hex::encode([height, branch].repeat(16))
}

fn encode_block(block: Block) -> Value {
    json!({"height": block.0, "block_id": format_block_id(block)})
}

fn create_addendum(block: Block, parent_branch: u8) -> Value {
    let parent_id = format_block_id((block.0 - 1, parent_branch));
    json!({"hi": encode_block(block), "prev_id": parent_id, "addm": format_block_id(block).repeat(2)})
}

fn create_main_branch(heights: std::ops::RangeInclusive<u8>) -> Vec<Value> {
    heights.map(|height| create_addendum((height, 0), 0)).collect()
}

fn compute_scratchpad(blocks: impl IntoIterator<Item = Block>) -> Vec<u8> {
    let scratchpad = Scratchpad::generate(1, 7).unwrap();
    for block in blocks {
        scratchpad.apply(&hex::decode(format_block_id(block).repeat(2)).unwrap()).unwrap();
    }
    scratchpad.read().bytes().to_vec()
}

fn read_scratchpad(job: &Job) -> Vec<u8> {
    job.context.scratchpad.as_ref().unwrap().read().unwrap().bytes().to_vec()
}

fn create_job(addenda: &[Value]) -> Value {
    json!({"job_id": "1", "blob": "ff".repeat(81), "target": "00000030", "addms": addenda})
}

impl SessionHarness {
    fn reply_to(&mut self, method: &str, result: Value) -> Result<Vec<Event>, PoolError> {
        let request = self.take_sent_messages().pop().unwrap();
        assert_eq!(request["method"], method);
        self.send_line(json!({"id": request["id"], "result": result}))
    }

    /// Its request for the scratchpad has id 2.
    fn downloading() -> Self {
        let mut harness = Self::for_algorithm("wildkeccak", |_| {});
        let events =
            harness.reply_to("login", json!({"id": "me", "job": create_job(&[])})).unwrap();
        assert!(matches!(events[..], [Event::Download(DownloadProgress::Started)]));
        harness
    }

    fn send_scratchpad(&mut self) {
        let hex = hex::encode(compute_scratchpad([]));
        self.reply_to(
            "getfullscratchpad",
            json!({"hi": encode_block(DOWNLOADED_BLOCK), "scratchpad_hex": hex}),
        )
        .unwrap();
    }

    fn at_height(height: u8) -> (Self, Arc<Job>) {
        let mut harness = Self::downloading();
        harness.send_scratchpad();
        let job =
            expect_job(harness.reply_to("getjob", create_job(&create_main_branch(101..=height))));
        (harness, job)
    }
}

fn starts_download(events: Result<Vec<Event>, PoolError>) -> bool {
    matches!(events.unwrap().last(), Some(Event::Download(DownloadProgress::Started)))
}

#[test]
fn scratchpad_is_parsed_for_any_key_order_and_chunk_size() {
    assert_eq!(
        SessionHarness::for_algorithm("wildkeccak", |_| {}).take_sent_messages()[0]["params"]["hi"],
        encode_block((0, 0))
    );
    let (hex, hi) = (hex::encode_upper(compute_scratchpad([])), encode_block(DOWNLOADED_BLOCK));
    let push =
        json!({"method": "job", "params": create_job(&[]), "note": "\"scratchpad_hex\":\"00"});
    for reply in [
        format!(r#"{{"id":2,"result":{{"status":"OK","hi":{hi},"scratchpad_hex":"{hex}"}}}}"#),
        format!(r#"{{"result": {{"scratchpad_hex" : "{hex}", "hi": {hi}}}, "id": 2}}"#),
    ] {
        for size in [1, 2, 3, 17, 9999] {
            let mut harness = SessionHarness::downloading();
            let stream = format!("{push}\n{reply}\n{push}\n");
            let chunks = stream.as_bytes().chunks(size);
            let events: Vec<_> = chunks.flat_map(|chunk| harness.send(chunk).unwrap()).collect();
            assert!(
                matches!(events[..], [Event::Download(DownloadProgress::Finished(224))]),
                "{events:?}"
            );
            assert_eq!(harness.take_sent_messages()[1]["params"], json!({"id": "me", "hi": hi}));
            let unchanged = json!({"blob": "", "job_id": "", "target": ""});
            let job = expect_job(harness.send_line(json!({"id": 3, "result": unchanged})));
            assert_eq!((read_scratchpad(&job), &*job.name), (compute_scratchpad([]), "1"));
        }
    }
}

#[test]
fn scratchpad_hex_bypasses_the_line_limit_but_has_an_idle_timeout() {
    let mut harness = SessionHarness::downloading();
    harness.send(br#"{"id":2,"result":{"scratchpad_hex":""#).unwrap();
    for chunk in 1..=3 {
        harness.advance_time(59).unwrap();
        let events = harness.send(&[b'0'; 1 << 19]).unwrap();
        assert!(
            matches!(events[..], [Event::Download(DownloadProgress::Received(n))] if n == chunk << 18)
        );
    }
    assert_eq!(expect_error(harness.advance_time(60)), "the pool sent no scratchpad data for 60 s");
    assert!(
        expect_error(SessionHarness::downloading().send(&[b'0'; (1 << 20) + 1]))
            .contains("a line of more than")
    );
}

#[test]
fn malformed_scratchpad_or_addendum_reports_the_cause() {
    for (hex, hi, expected_message) in [
        ("0".repeat(65), encode_block(DOWNLOADED_BLOCK), "odd number of hex digits"),
        ("0".repeat(66), encode_block(DOWNLOADED_BLOCK), "33 bytes are not whole"),
        (String::new(), encode_block(DOWNLOADED_BLOCK), "0 bytes are not whole"),
        ("zz".repeat(32), encode_block(DOWNLOADED_BLOCK), "it is not hex"),
        ("0".repeat(64), json!({"height": 1e30}), "the height is not"),
    ] {
        let result = json!({"hi": hi, "scratchpad_hex": hex});
        assert!(
            expect_error(SessionHarness::downloading().reply_to("getfullscratchpad", result))
                .contains(expected_message)
        );
    }
    let rejection = json!({"id": 2, "error": {"message": "busy"}});
    assert!(
        expect_error(SessionHarness::downloading().send_line(rejection))
            .ends_with("refused to send the scratchpad: busy")
    );
    for (key, value) in [("addm", "00"), ("addm", "x"), ("prev_id", "00"), ("hi", "")] {
        let mut invalid = create_main_branch(101..=101);
        invalid[0][key] = json!(value);
        assert!(
            expect_error(SessionHarness::at_height(100).0.call("job", create_job(&invalid)))
                .contains("malformed addendum")
        );
    }
}

#[test]
fn nonce_has_eight_bytes_and_target_is_not_rescaled() {
    let (mut harness, job) = SessionHarness::at_height(100);
    assert!(job.header(u32::MAX.into()).is_some() && job.header(1 << 32).is_none());
    assert_eq!((job.nonces(), job.target.threshold()), (0..=u32::MAX, 0x2fff_ffff));
    let share =
        Share { job, roll: 3, nonce: 0x0102, digest: [0; 32], proof: Vec::new(), device_index: 0 };
    harness.session.submit(share, harness.now).unwrap();
    assert_eq!(harness.take_sent_messages()[0]["params"]["nonce"], "0201000002000000");
}

#[test]
fn addenda_are_applied_once_and_invalidate_earlier_jobs() {
    let (mut harness, old) = SessionHarness::at_height(102);
    let same = expect_job(harness.call("job", create_job(&create_main_branch(90..=102))));
    assert!(same.context == old.context && !old.is_withdrawn());
    let new = expect_job(
        harness.call("job", json!({"blob": "", "addms": create_main_branch(101..=104)})),
    );
    assert_eq!(read_scratchpad(&new), compute_scratchpad((101..=104).map(|height| (height, 0))));
    assert_eq!((new.header(0), harness.submit(&old)), (old.header(0), Err(DropReason::Stale)));
}

#[test]
fn reorganization_within_ten_blocks_is_applied_immediately() {
    let (mut harness, _) = SessionHarness::at_height(112);
    let new = expect_job(
        harness
            .call("job", create_job(&[create_addendum((103, 1), 0), create_addendum((104, 1), 1)])),
    );
    assert_eq!(read_scratchpad(&new), compute_scratchpad([(101, 0), (102, 0), (103, 1), (104, 1)]));
}

#[test]
fn unlinked_addendum_rewinds_ten_blocks_and_repeats_the_login() {
    let (mut harness, old) = SessionHarness::at_height(112);
    let events = harness.call("job", create_job(&[create_addendum((113, 1), 1)])).unwrap();
    assert!(matches!(events[..], [Event::Notice(_)]) && old.is_withdrawn());
    let login = harness.take_sent_messages().remove(0);
    assert_eq!(login["params"]["hi"], encode_block((102, 0)));
    let addenda = [
        create_main_branch(103..=111),
        vec![create_addendum((112, 1), 0), create_addendum((113, 1), 1)],
    ];
    let result = json!({"id": "me", "job": create_job(&addenda.concat())});
    let new = expect_job(harness.send_line(json!({"id": login["id"], "result": result})));
    let blocks = (101..=113).map(|height| (height, u8::from(height >= 112)));
    assert_eq!(read_scratchpad(&new), compute_scratchpad(blocks));
}

#[test]
fn failed_rewind_triggers_one_download() {
    let unlinked = [create_addendum((113, 1), 1)];
    for second_attempt in [&unlinked[..], &create_main_branch(103..=112), &[]] {
        let (mut harness, _) = SessionHarness::at_height(112);
        harness.call("job", create_job(&unlinked)).unwrap();
        assert!(starts_download(
            harness.reply_to("login", json!({"id": "me", "job": create_job(second_attempt)}))
        ));
        harness.send_scratchpad();
        assert!(
            expect_error(harness.reply_to("getjob", create_job(&unlinked)))
                .contains("does not link")
        );
    }
    assert!(starts_download(SessionHarness::at_height(100).0.call("job", create_job(&unlinked))));
}

#[test]
fn consecutive_rejections_trigger_one_download() {
    let (mut harness, mut current) = SessionHarness::at_height(100);
    for rejection in 1..=12 {
        let id = harness.submit(&current).unwrap()["id"].take();
        let downloads =
            starts_download(harness.send_line(json!({"id": id, "error": {"message": "Bad hash"}})));
        assert_eq!(downloads, rejection == 5);
        if downloads {
            harness.send_scratchpad();
            current = expect_job(harness.reply_to("getjob", create_job(&[])));
        }
    }
}

#[test]
fn rejected_getjob_is_replaced_by_a_login() {
    let mut harness = SessionHarness::downloading();
    harness.send_scratchpad();
    harness.send_line(json!({"id": 3, "error": {"message": "Invalid method"}})).unwrap();
    let job = expect_job(harness.reply_to("login", json!({"id": "me", "job": create_job(&[])})));
    assert_eq!(read_scratchpad(&job), compute_scratchpad([]));
}

#[test]
fn unanswered_getjob_is_replaced_by_a_login() {
    let mut harness = SessionHarness::downloading();
    harness.send_scratchpad();
    assert_eq!((harness.session.deadline() - harness.now).as_secs(), 10);
    harness.advance_time(10).unwrap();
    expect_job(harness.reply_to("login", json!({"id": "me", "job": create_job(&[])})));
    harness.advance_time(60).unwrap();
}

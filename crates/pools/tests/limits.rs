//! Size limits, rate limits and timeouts.

mod session_harness;

use std::time::Duration;

use serde_json::json;
use session_harness::stratum::create_job_params;
use session_harness::{SessionHarness, expect_error};

#[test]
fn sizes_are_bounded() {
    assert!(
        expect_error(SessionHarness::new().send(&vec![b'x'; (1 << 20) + 1]))
            .contains("1048576 bytes")
    );
    for (index, field, problem) in [
        (0, json!("j".repeat(257)), "256 bytes"),
        (1, json!("11"), "previous hash"),
        (4, json!(vec!["22".repeat(32); 33]), "at most 32"),
        (7, json!(1), "time"),
    ] {
        let mut params = create_job_params("1", true);
        params[index] = field;
        assert!(
            expect_error(SessionHarness::logged_in().call("mining.notify", params))
                .contains(problem)
        );
    }
}

#[test]
fn nesting_output_and_message_rates_are_bounded() {
    let get_exceeded_limit =
        |events| expect_error(events).replace("the pool exceeded the limit of ", "");
    let nested =
        |depth| format!(r#"{{"a":"[[\"[","b":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert!(SessionHarness::logged_in().send_line(nested(15)).is_ok());
    assert_eq!(
        get_exceeded_limit(SessionHarness::logged_in().send_line(nested(16))),
        "16 levels of nesting"
    );
    let wide = SessionHarness::logged_in().send_line(json!(vec![0; 70_000]));
    assert_eq!(get_exceeded_limit(wide), "65536 values in one message");

    let ping = format!("{}\n", json!({"id": "i".repeat(1000), "method": "mining.ping"}));
    assert_eq!(
        get_exceeded_limit(SessionHarness::logged_in().send_line(ping.repeat(300))),
        "262144 bytes of unsent output"
    );

    let jobs =
        format!("{}\n", json!({"method": "mining.notify", "params": create_job_params("1", true)}));
    let mut harness = SessionHarness::logged_in();
    for _ in 0..2 {
        harness.advance_time(1).unwrap();
        assert_eq!(harness.send_line(jobs.repeat(1000)).unwrap().len(), 1000);
    }
    assert_eq!(get_exceeded_limit(harness.send_line(jobs)), "1000 jobs per second");

    let mut harness = SessionHarness::logged_in();
    let notices =
        (0..100).flat_map(|_| harness.call("client.show_message", json!(["hi"])).unwrap());
    assert_eq!(notices.count(), 20);
}

#[test]
fn missing_replies_and_jobs_time_out() {
    let expect_timeout = |mut harness: SessionHarness, seconds| {
        assert_eq!(harness.session.deadline(), harness.now + Duration::from_secs(seconds));
        harness.advance_time(seconds - 1).unwrap();
        expect_error(harness.advance_time(1))
    };
    assert!(expect_timeout(SessionHarness::new(), 20).contains("subscription"));
    assert!(expect_timeout(SessionHarness::new().subscribed(), 20).contains("login"));
    assert_eq!(expect_timeout(SessionHarness::logged_in(), 20), "the pool sent no job for 20 s");

    let mut harness = SessionHarness::logged_in();
    harness.notify("1", true);
    assert_eq!(expect_timeout(harness, 7200), "the pool sent no job for 7200 s");

    let mut harness = SessionHarness::logged_in();
    let job = harness.notify("1", true);
    harness.submit(&job).unwrap();
    assert!(expect_timeout(harness, 20).contains("share"));
}

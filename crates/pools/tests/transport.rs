//! TLS, SOCKS5 and IPv6.

mod pool_harness;

use std::sync::Arc;

use pool_harness::{PoolHarness, ServerStream, create_config, create_share, run_without_events};
use pools::{Event, Pool, PoolConfig, PoolError};
use rustls::ServerConfig;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

fn create_self_signed() -> (Vec<u8>, Vec<u8>) {
    let issued = rcgen::generate_simple_self_signed(["pool.example".to_owned()]).unwrap();
    (issued.cert.der().to_vec(), issued.signing_key.serialize_der())
}

/// A server, and its certificate's fingerprint.
#[allow(deprecated, reason = "the client uses ring too")]
fn create_tls_server_with(certificate: &[u8], key: &[u8]) -> (TlsAcceptor, String) {
    let key = any_supported_type(&PrivatePkcs8KeyDer::from(key).into()).unwrap();
    let identity =
        SingleCertAndKey::from(CertifiedKey::new(vec![certificate.to_vec().into()], key));
    let settings =
        ServerConfig::builder().with_no_client_auth().with_cert_resolver(Arc::new(identity));
    (Arc::new(settings).into(), hex::encode(Sha256::digest(certificate)))
}

fn create_tls_server() -> (TlsAcceptor, String) {
    let (certificate, key) = create_self_signed();
    create_tls_server_with(&certificate, &key)
}

fn create_pinned_config(url: &str, fingerprint: &str) -> PoolConfig {
    let mut config = create_config("sha256d", url);
    config.tls_fingerprint = Some(fingerprint.parse().unwrap());
    config
}

#[tokio::test(start_paused = true)]
async fn pinned_pool_gets_sni_and_shares_and_stays_encrypted_when_it_redirects() {
    let (server, fingerprint) = create_tls_server();
    let mut harness =
        PoolHarness::new(create_pinned_config("stratum+ssl://eu.pool.example:443", &fingerprint));
    for host in ["eu.pool.example", "us.pool.example"] {
        let (_, stream) = harness.accept().await;
        let stream = run_without_events(&mut harness.pool, server.accept(stream)).await.unwrap();
        assert_eq!(stream.get_ref().1.server_name(), Some(host));
        let mut server = ServerStream::new(stream);
        run_without_events(&mut harness.pool, server.accept_login("aa")).await;
        server.notify("1", 1, true).await;
        let job = harness.expect_job().await;
        harness.pool.submit(create_share(&job, 1)).unwrap();
        let (event, _) =
            harness.join_next_event(server.reply_with_result("mining.submit", json!(true))).await;
        assert!(matches!(event, Event::ShareResult(_, Ok(()))) && harness.pool.uses_tls());
        server.call("client.reconnect", json!(["us.pool.example"])).await;
        harness.expect_error().await;
    }
}

#[tokio::test(start_paused = true)]
async fn certificate_error_includes_the_fingerprint() {
    let (server, fingerprint) = create_tls_server();
    let wrong_pin = create_pinned_config("stratum+tcp://pool.example:1", &"00".repeat(32));
    let mut wrong_pin_without_verification = wrong_pin.clone();
    wrong_pin_without_verification.verify_certificate = false;
    for (config, expected_message) in [
        (create_config("sha256d", "stratum+ssl://pool.example:1"), "--tls-no-verify"),
        (wrong_pin, "not the pinned one"),
        (wrong_pin_without_verification, "not the pinned one"),
    ] {
        let mut harness = PoolHarness::new(config);
        let (_, stream) = harness.accept().await;
        let ((error, _), handshake) = tokio::join!(harness.expect_error(), server.accept(stream));
        let text = error.to_string();
        assert!(text.contains(expected_message) && text.contains(&fingerprint), "{text}");
        assert!(handshake.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn pinned_or_unverified_certificate_of_either_version_requires_its_private_key() {
    let version_1 =
        (&include_bytes!("data/version-1.crt")[..], &include_bytes!("data/version-1.test-key")[..]);
    let (new, other_key) =
        (create_self_signed(), rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519));
    let other_key = other_key.unwrap().serialize_der();
    for (certificate, key, is_matching_key) in [
        (version_1.0, version_1.1, true),
        (version_1.0, &other_key, false),
        (&new.0, &new.1, true),
        (&new.0, &create_self_signed().1, false),
    ] {
        let (server, fingerprint) = create_tls_server_with(certificate, key);
        let mut unverified = create_config("sha256d", "stratum+ssl://other.example:1");
        unverified.verify_certificate = false;
        for config in [create_pinned_config("pool.example:1", &fingerprint), unverified] {
            let mut harness = PoolHarness::new(config);
            let (_, stream) = harness.accept().await;
            let ((error, _), handshake) =
                tokio::join!(harness.expect_error(), server.accept(stream));
            assert_eq!(
                (handshake.is_ok(), matches!(error, PoolError::Tls(_))),
                (is_matching_key, !is_matching_key),
                "{error}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn non_tls_port_is_detected_and_never_receives_plaintext() {
    let mut harness = PoolHarness::new(create_config("sha256d", "stratum+ssl://pool.example:1"));
    for response in ["error", "close", "timeout", "error"] {
        let (_, mut stream) = harness.accept().await;
        const HANDSHAKE: u8 = 0x16;
        assert_eq!(
            run_without_events(&mut harness.pool, stream.read_u8()).await.unwrap(),
            HANDSHAKE
        );
        match response {
            "error" => stream.write_all(b"{\"error\":\"parse error\"}\n").await.unwrap(),
            "close" => stream.shutdown().await.unwrap(),
            _ => {}
        }
        assert!(matches!(harness.expect_error().await.0, PoolError::TlsUnsupported), "{response}");
    }
}

#[tokio::test(start_paused = true)]
async fn plain_client_detects_a_tls_port() {
    let mut harness = PoolHarness::new(create_config("sha256d", "pool.example:1"));
    let (_, stream) = harness.accept().await;
    let ((error, _), _) =
        tokio::join!(harness.expect_error(), create_tls_server().0.accept(stream));
    assert!(error.to_string().contains("add --tls"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn tls_port_that_closes_silently_is_identified_through_the_proxy() {
    let mut config = create_config("rx/0", "pool.example:258");
    config.proxy = Some("proxy.example:1080".parse().unwrap());
    let (mut harness, (server, _)) = (PoolHarness::new(config), create_tls_server());
    // The login of each round, then the probes of Stratum, monerod and TLS.
    for (index, first_byte) in [b'{', b'{', b'{', b'P', 0x16].into_iter().enumerate() {
        let (url, mut stream) = harness.accept().await;
        assert_eq!(url.authority(), "proxy.example:1080");
        let tunnel = async {
            exchange(&mut stream, &[5, 1, 0], &[5, 0]).await;
            let request = b"\x05\x01\x00\x03\x0cpool.example\x01\x02";
            exchange(&mut stream, request, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await;
        };
        run_without_events(&mut harness.pool, tunnel).await;
        if first_byte == 0x16 {
            let ((error, _), _) = tokio::join!(harness.expect_error(), server.accept(stream));
            assert!(error.to_string().ends_with("a TLS handshake; add --tls"), "{error}");
            continue;
        }
        assert_eq!(
            run_without_events(&mut harness.pool, stream.read_u8()).await.unwrap(),
            first_byte
        );
        drop(stream);
        if index == 0 {
            harness.expect_error().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn every_probe_of_a_tls_pool_is_encrypted() {
    let (server, fingerprint) = create_tls_server();
    let mut harness = PoolHarness::new(create_pinned_config("pool.example:1", &fingerprint));
    for (first_byte, ends_round) in [(b'{', true), (b'{', false), (b'{', false), (b'P', true)] {
        let (_, stream) = harness.accept().await;
        let read = async { server.accept(stream).await.unwrap().read_u8().await.unwrap() };
        assert_eq!(run_without_events(&mut harness.pool, read).await, first_byte);
        if ends_round {
            assert!(matches!(harness.expect_error().await.0, PoolError::Closed));
        }
    }
}

async fn exchange(stream: &mut DuplexStream, expected: &[u8], response: &[u8]) {
    let mut received = vec![0; expected.len()];
    stream.read_exact(&mut received).await.unwrap();
    assert_eq!(received, expected);
    stream.write_all(response).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn proxy_receives_credentials_and_host_name_and_tunnels_tls() {
    let (server, fingerprint) = create_tls_server();
    let mut config = create_pinned_config("pool.example:258", &fingerprint);
    config.proxy = Some("me:sesame@proxy.example:1080".parse().unwrap());
    let mut harness = PoolHarness::new(config);

    let (_, mut stream) = harness.accept().await;
    let rejecting_proxy = async {
        exchange(&mut stream, &[5, 2, 0, 2], &[5, 2]).await;
        exchange(&mut stream, b"\x01\x02me\x06sesame", &[1, 1]).await;
    };
    let text = tokio::join!(harness.expect_error(), rejecting_proxy).0.0.to_string();
    assert!(text.contains("through the proxy") && !text.contains("sesame"), "{text}");

    let (url, mut stream) = harness.accept().await;
    assert_eq!(url.authority(), "proxy.example:1080");
    let accepting_proxy = async {
        exchange(&mut stream, &[5, 2, 0, 2], &[5, 2]).await;
        exchange(&mut stream, b"\x01\x02me\x06sesame", &[1, 0]).await;
        let request = b"\x05\x01\x00\x03\x0cpool.example\x01\x02";
        exchange(&mut stream, request, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await;
        let mut server = ServerStream::new(server.accept(stream).await.unwrap());
        server.accept_login("aa").await;
        server.notify("1", 1, true).await;
        server
    };
    assert!(matches!(harness.join_next_event(accepting_proxy).await.0, Event::Job(_)));
}

#[tokio::test]
async fn ipv4_and_ipv6_peers_are_connected_and_reported() {
    // A container may have no IPv6 at all.
    let listeners = [TcpListener::bind("127.0.0.1:0").await, TcpListener::bind("[::1]:0").await];
    for listener in listeners.into_iter().flatten() {
        let address = listener.local_addr().unwrap();
        let mut pool = Pool::new(create_config("sha256d", &format!("stratum+tcp://{address}")));
        let mut server =
            ServerStream::new(run_without_events(&mut pool, listener.accept()).await.unwrap().0);
        run_without_events(&mut pool, server.accept_login("aa")).await;
        assert_eq!((pool.peer_ip(), pool.uses_tls()), (Some(address.ip()), false));
    }
}

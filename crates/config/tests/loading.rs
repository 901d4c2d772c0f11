//! The importers, the precedence rules, validation, and the round trip through `adit config`.

use std::fs;

use config::{Config, DeviceSelector, EffectiveConfig, Error, Mode, Request, Secrets};
use fastrand::Rng;
use pools::{Password, PoolConfig};

/// Loads one `-c` for each of `file_texts`, followed by `flags`.
fn load_config(file_texts: &[&str], flags: &str) -> Result<Config, Error> {
    let directory = tempfile::tempdir().unwrap();
    let mut arguments = Vec::new();
    for (index, text) in file_texts.iter().enumerate() {
        let path = directory.path().join(format!("file{index}"));
        fs::write(&path, text).unwrap();
        arguments.push(format!("--config={}", path.display()));
    }
    arguments.extend(flags.split_whitespace().map(String::from));
    let Request::Run(config) = config::load(&arguments, Mode::Mine)? else { panic!("{flags}") };
    Ok(*config)
}

fn load_pools(file_texts: &[&str], flags: &str) -> Result<Vec<PoolConfig>, Error> {
    load_config(file_texts, flags)?.resolve_pools()
}

#[test]
fn each_format_imports_the_same_pool() {
    for text in [
        "algorithm = 'scrypt'\n[[pools]]\nurl = 'a:1'\nuser = 'u'\npass = 'p'",
        r#"{"pools": [{"url": "b:2", "state": "disabled"}, {"url": "a:1", "userpass": "u:p"}]}"#,
        r#"{"pools": [{"url": "b:2", "algo": "cn/gpu", "enabled": false},
            {"url": "a:1", "user": "u", "pass": "p", "coin": "LTC"}]}"#,
        r#""currency": "litecoin",
           "pool_list": [{"pool_address": "a:1", "wallet_address": "u", "pool_password": "p"}],"#,
        r#"{"algo": "scrypt", "url": "a:1", "user": "u", "pass": "p"}"#,
    ] {
        let pools = load_pools(&[text], "").unwrap();
        let [pool] = &pools[..] else { panic!("{text}") };
        let summary = format!("{} {} {}", pool.url, pool.user, pool.algorithm);
        assert_eq!(summary, "stratum+tcp://a:1 u scrypt", "{text}");
        assert_eq!(pool.password, Password::new("p"), "{text}");
    }
}

#[test]
fn later_and_more_specific_sources_take_precedence() {
    let file = "quota = 2\n[[pools]]\nurl = 'a:1'\n[[pools]]\nurl = 'b:2'\nquota = 3";
    for (files, flags, expected) in [
        (&[file][..], "", [2, 3]),
        (&[file, "quota = 4"], "", [4, 4]),
        (&[file, "quota = 4"], "--quota 5", [5, 5]),
        (&[file], "-o c:3 -o d:4 --quota 6", [2, 6]),
        (&[file], "--quota 5 -o c:3 --quota 6 -o d:4", [6, 5]),
    ] {
        let pools = load_pools(files, &format!("-a x11 -u u {flags}")).unwrap();
        assert_eq!(Vec::from_iter(pools.iter().map(|pool| pool.quota)), expected, "{flags}");
    }
    let devices = load_config(&["no-cpu = true"], "-d cpu -d 1").unwrap().settings.devices;
    assert_eq!(devices.selectors, [DeviceSelector::Cpu, DeviceSelector::Index(1)]);
    assert!(!devices.no_cpu);
}

#[test]
fn device_settings_belong_to_a_pool_unless_given_once() {
    let file = "[[pools]]\nurl = 'a:1'\ndevices = 'gpu'\n\
                [[pools]]\nurl = 'b:2'\ndevices = 'cpu'\nthreads = 2";
    for (file, flags, expected) in [
        ("", "-o a:1 -d gpu -o b:2 -d cpu", "[Gpus] 0 []; [Cpu] 0 []"),
        (
            "",
            "-o a:1 -d 0 -d 1 -o b:2 -t 3",
            "[Index(0), Index(1)] 3 []; [Index(0), Index(1)] 3 []",
        ),
        ("", "-d 0 -o a:1 -d cpu", "[Index(0), Cpu] 0 []"),
        ("", "-d gpu -t 1 -o a:1 -o b:2 -d cpu -t 2", "[Gpus] 1 []; [Cpu] 2 []"),
        ("", "-o a:1 --cpu-affinity 1 -o b:2 --cpu-affinity 1-2", "[] 0 [0]; [] 0 [1, 2]"),
        ("no-gpu = true", "-o a:1 -d gpu -o b:2 -d cpu", "[Gpus] 0 []; [Cpu] 0 []"),
        (file, "", "[Gpus] 2 []; [Cpu] 2 []"),
        (file, "-d cpu -t 1", "[Cpu] 1 []; [Cpu] 1 []"),
    ] {
        let config = load_config(&[file], &format!("-a x11 -u u {flags}")).unwrap();
        let describe = |config::Settings { devices, .. }: &config::Settings| {
            assert!(!devices.no_gpu, "{flags}");
            let thread_count = devices.thread_count.map_or(0, usize::from);
            format!("{:?} {thread_count} {:?}", devices.selectors, devices.cpu_affinity)
        };
        assert_eq!(Vec::from_iter(config.pools.iter().map(describe)).join("; "), expected);
    }
}

#[test]
fn pool_flags_apply_to_the_preceding_url() {
    let flags = "-a sha256d -u all -x all:1080 -w 64 -o a:1 --tls --nicehash \
                 -o socks5:own:1080|b:2 -u own --no-extranonce --difficulty-factor 128 -w 0";
    let config = load_config(&[], flags).unwrap();
    let describe = |pool: &PoolConfig| {
        let PoolConfig { url, user, nicehash, subscribe_to_extranonce, .. } = pool;
        format!("{url} {user} {nicehash} {subscribe_to_extranonce} {}", pool.difficulty_factor)
    };
    let pools = config.resolve_pools().unwrap();
    assert_eq!(describe(&pools[0]), "stratum+ssl://a:1 all true true 1");
    assert_eq!(describe(&pools[1]), "stratum+tcp://b:2 own false false 128");
    for (index, proxy, size) in [(0, "all:1080", Some(64)), (1, "own:1080", None)] {
        assert_eq!(pools[index].proxy, proxy.parse().ok());
        let sizes = config.pools[index].launch.work_group_size.as_ref();
        assert_eq!(sizes.unwrap().get_max_value(0), size);
    }
}

#[test]
fn verification_and_switching_reach_only_their_pool() {
    let flags = "-u u -o a:1 --no-strict-ssl --algo-switch --algo-perf gr=5 --algo-min-time 60 \
                 --rebench-algo -a auto -o b:2 -a cn/r --no-algo-switch -o c:3 -a x11";
    let pools = load_pools(&[], flags).unwrap();
    let summarize = |pool: &PoolConfig| {
        (pool.is_algorithm_named, pool.verify_certificate, pool.switching.is_enabled)
    };
    assert_eq!(
        Vec::from_iter(pools.iter().map(summarize)),
        [(false, false, Some(true)), (true, true, Some(false)), (true, true, None)]
    );
    let switching = &pools[0].switching;
    assert_eq!(switching.hashrates, [(registry::find_algorithm("gr").unwrap(), 5.0)]);
    assert_eq!((switching.min_interval.unwrap().as_secs(), switching.recalibrate), (60, true));
}

#[test]
fn line_ending_of_a_windows_script_is_not_part_of_a_value() {
    for ending in [&["WALLET\r"][..], &["WALLET", "\r"]] {
        let arguments =
            Vec::from_iter(["-o", "a:1", "-u"].iter().chain(ending).map(|&it| it.into()));
        let Ok(Request::Run(config)) = config::load(&arguments, Mode::Mine) else { panic!() };
        assert_eq!(config.resolve_pools().unwrap()[0].user, "WALLET");
    }
}

#[test]
fn difficulty_factor_is_any_positive_finite_number() {
    let load_factor = |flags: &str| {
        load_pools(&[], &format!("-a x11 -o a:1 -u u {flags}"))
            .map(|pools| pools[0].difficulty_factor)
    };
    assert_eq!(load_factor("--difficulty-factor 0.25").unwrap(), 0.25);
    assert_eq!(load_factor("--difficulty-factor 1e10").unwrap(), 1e10);
    assert_eq!(load_factor("--difficulty-multiplier 256").unwrap(), 1.0 / 256.0);
    for text in ["0", "-1", "inf", "NaN", "1e999", "x"] {
        let error = load_factor(&format!("--difficulty-factor {text}")).unwrap_err();
        assert!(error.to_string().contains("expected a positive finite number"), "{error}");
    }
}

#[test]
fn redacted_output_is_rejected_in_both_formats() {
    for flags in ["-p secret", "--http-access-token secret", "-x me:secret@proxy:1"] {
        let config = load_config(&[], &format!("-a x11 -o a:1 -u u {flags}")).unwrap();
        let effective = EffectiveConfig::new(&config).unwrap();
        let json = effective.to_json(Secrets::Redacted).to_string();
        for text in [effective.to_toml(Secrets::Redacted), json] {
            let error = load_pools(&[&text], "").unwrap_err();
            assert!(error.to_string().contains("replace <hidden> with the secret"), "{error}");
        }
    }
}

#[test]
fn each_pool_resolves_its_algorithm() {
    for (flags, expected) in [
        ("-o a:1 -o b:2 -a x11", "x11, x11"),
        ("-a x11 -o a:1 -a x13 -o b:2 -o c:3 --coin LTC", "x13, x11, scrypt"),
        ("--coin Bit-Coin -o a:1 -o b:2 --coin dash -a x11", "sha256d, x11"),
        ("--nfactor 12 -o a:1 -a x11 -o b:2 -a scrypt", "x11, scrypt (N-factor 12)"),
        ("-o a:1 -o b:2", "rx/0, rx/0"),
        ("-o a:1 -a x11 -o b:2 -a auto", "x11, rx/0"),
        ("-a rx/2 --coin xmr -o a:1", "rx/2"),
        ("-o a:1 -a x11 -o b:2 -o c:3 -a x13", "pool 2: no algorithm; put -a after its -o"),
    ] {
        let outcome = match load_pools(&[], &format!("-u u {flags}")) {
            Ok(pools) => Vec::from_iter(pools.iter().map(|it| it.algorithm.to_string())).join(", "),
            Err(error) => error.to_string(),
        };
        assert_eq!(outcome, expected, "{flags}");
    }
}

#[test]
fn errors_name_their_origin_and_no_secret() {
    for (file, flags, expected, is_usage_error) in [
        ("\nthreads = 0", "", "file0:2: threads: ", false),
        ("with-secrets = true", "", "file0:1: with-secrets: unknown setting", false),
        ("", "--temp-hysteresis 31", "--temp-hysteresis: expected an integer from 1 to 30", true),
        ("", "--coin tulip", "does not know this coin", true),
        ("", "--json", "only `adit config`", true),
        ("", "-o a:1 -x me:hunter2@", "--proxy: a proxy must be", false),
        ("", "-o hunter2://a:1", "--url: the URL must", false),
        ("", "-a x11 -o a:1 -u user -o b:2", "pool 2: no user", false),
        ("", "-a x11,x13 -o a:1 -u user", "one algorithm", false),
    ] {
        let error = load_pools(&[file], flags).unwrap_err();
        let message = error.to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        assert_eq!(error.is_usage_error, is_usage_error, "{message}");
    }
}

#[test]
fn printed_toml_loads_as_the_same_configuration() {
    let optional_flags: Vec<_> = "-t 3;-d 0,cpu;--no-gpu;--rotate 1.5;--load-balance;-q;--debug;\
        --temp-cutoff 80,off;--http-access-token t'o\"k;--tls;-u 007;-p 1_000;-p é\\n;-a x13;\
        --tls-no-verify;--cpu-affinity 5;-I 13,d;--rawintensity 8+16;-x me:pw@proxy:1;--quota 0;--rig-id true;--nicehash"
        .split(';')
        .collect();
    let export = |config: Config| EffectiveConfig::new(&config).unwrap();
    let mut random = Rng::with_seed(1);
    for _ in 0..200 {
        let mut flags = "-a x11 -u u".to_owned();
        for port in 1..=random.u8(1..4) {
            for _ in 0..random.u8(..8) {
                flags += &format!(" {}", random.choice(&optional_flags).unwrap());
            }
            flags += &format!(" -o pool:{port}");
        }
        let original = export(load_config(&[], &flags).unwrap());
        let reloaded = export(load_config(&[&original.to_toml(Secrets::Included)], "").unwrap());
        let [expected, actual] = [original, reloaded].map(|it| it.to_json(Secrets::Included));
        assert_eq!(actual, expected, "{flags}");
    }
}

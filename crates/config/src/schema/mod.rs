//! Every setting, defined once: its documented key, scope, type, parser and help text.

#![allow(rustdoc::broken_intra_doc_links, reason = "help texts give defaults in brackets")]

mod cpu_affinity;
mod definition;
mod values;

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use adit_core::{Algorithm, CoinbaseHash, Level};
use cpu_affinity::parse_cpu_affinity;
pub use definition::{Definition, Kind, Scope, Section};
use definition::{Field, define_settings, format_error};
use devices::CpuDatasetMode;
use devices::opencl::Dialect;
use monitor::AllowList;
use pools::{Fingerprint, PoolUrl, Proxy, parse_coinbase_hash};
use values::*;
pub use values::{AlgorithmSelection, DeviceSelector, PerDevice, format_cpu_levels, parse_seconds};

use crate::algorithms::find_coin_algorithm;

const fn switch(name: &'static str) -> Definition {
    Definition::new(name, Kind::Switch, "")
}

const fn text(name: &'static str, value_name: &'static str) -> Definition {
    Definition::new(name, Kind::Text, value_name)
}

const fn scalar(name: &'static str, value_name: &'static str) -> Definition {
    Definition::new(name, Kind::Scalar, value_name)
}

const fn list(name: &'static str, value_name: &'static str) -> Definition {
    Definition::new(name, Kind::List, value_name)
}

define_settings! {
    /// The algorithm and its parameters.
    Algorithm algorithm: AlgorithmSettings {
        /// The algorithm, by any name that `adit algorithms` lists; after a -o, for that pool
        /// [default: auto, the one that the pool's jobs name, or else rx/0]
        Pool Algorithm selection: Option<AlgorithmSelection> =
            text("algorithm", "NAME").with_short('a').with_alias("algo"), parse_algorithms;
        /// Select the algorithm by a coin's name or ticker
        Pool Coin coin: Option<Algorithm> = text("coin", "NAME"), find_coin_algorithm;
        /// Set scrypt's N to 2 to this power
        Pool NFactor n_factor: Option<String> = scalar("nfactor", "N"), String::from_str;
        /// A parameter of the algorithm, such as n_factor=11 or yespower's n, r and pers; for hash
        /// and kernel also height=N, seed_hash=HEX or scratchpad=FILE
        Pool Param parameters: Vec<(String, String)> = text("param", "KEY=VALUE"), parse_parameter;
        /// The same as --param n=N
        Pool ParamN parameter_n: Option<String> = scalar("param-n", "N"), String::from_str;
        /// The same as --param r=R
        Pool ParamR parameter_r: Option<String> = scalar("param-r", "R"), String::from_str;
        /// The same as --param pers=TEXT
        Pool ParamKey personalization: Option<String> = text("param-key", "TEXT"), String::from_str;
    }

    /// Limits of the run, and alternatives to mining.
    Run run: RunSettings {
        /// Stop when exactly this many shares have been accepted; 0 is no limit [default: 0]
        Global Shares share_limit: Option<u64> = scalar("shares", "N"), u64::from_str;
        /// Stop this many seconds after the start
        Global TimeLimit time_limit: Option<Duration> = scalar("time-limit", "S"), parse_seconds;
        /// Seconds between status lines [default: 15]
        Global StatusInterval status_interval: Option<Duration> =
            scalar("status-interval", "S"), parse_seconds;
        /// Validate and print the configuration instead of mining
        Global DryRun dry_run: bool = switch("dry-run"), parse_switch;
        /// Warn about other miners' settings that Adit cannot apply, instead of failing
        Global IgnoreUnsupported ignore_unsupported: bool =
            switch("ignore-unsupported"), parse_switch;
        /// The process priority, from 0 (idle) over 2 (normal) to 5 [default: unchanged]
        Global CpuPriority cpu_priority: Option<u8> = scalar("cpu-priority", "N"), parse_priority;
        /// Measure the hashrate, as `adit bench` does, instead of mining
        Global Benchmark benchmark: bool = switch("benchmark"), parse_switch;
        /// List the devices instead of mining
        Global ListDevices list_devices: bool = switch("ndevs").with_short('n'), parse_switch;
    }

    /// Pool strategy, watchdog and temperature limits.
    Unattended unattended: UnattendedSettings {
        /// Divide the mining time among all pools by their --quota
        Global LoadBalance load_balance: bool = switch("load-balance"), parse_switch;
        /// Use a pool until it fails, then switch to the next
        Global RoundRobin round_robin: bool = switch("round-robin"), parse_switch;
        /// Switch to the next pool after this many minutes
        Global Rotate rotation_interval: Option<Duration> =
            scalar("rotate", "MINUTES"), parse_minutes;
        /// Seconds that a failed pool must stay up before mining returns to it [default: 60]
        Global FailoverSwitchDelay failback_delay: Option<Duration> =
            scalar("failover-switch-delay", "S"), parse_seconds;
        /// Exit when no pool has yielded work or accepted shares for this many seconds
        /// [default: never]
        Global GiveUpAfter no_pool_timeout: Option<Duration> =
            scalar("give-up-after", "S"), parse_seconds;
        /// Minimum seconds without a heartbeat before a device counts as hung [default: 60]
        Global HangTimeout hang_timeout: Option<Duration> =
            scalar("hang-timeout", "S"), parse_integer_seconds;
        /// Disable a device that fails after this many consecutive restarts [default: 5]
        Global MaxRestarts max_restarts: Option<u32> = scalar("max-restarts", "N"), u32::from_str;
        /// Pause a GPU at this temperature in °C, or off; one value, or one for each device
        /// [default: 90]
        Global TempCutoff temperature_cutoffs: Vec<Option<f64>> =
            list("temp-cutoff", "C,.."), parse_cutoffs;
        /// Resume this many °C below the cutoff [default: 10]
        Global TempHysteresis temperature_hysteresis: Option<f64> =
            scalar("temp-hysteresis", "C"), parse_hysteresis;
    }

    /// Device selection and setup.
    Devices devices: DeviceSettings {
        /// cpu, gpu, opencl, indices or PCI addresses; after each -o, for that pool [default: every
        /// GPU, and the CPU if there is none (except to mine KawPow or Ethash) or the algorithm is
        /// designed for CPUs]
        Pool Devices selectors: Vec<DeviceSelector> =
            list("devices", "LIST").with_short('d').with_alias("device"), parse_devices;
        /// Select only the OpenCL devices, and keep the default for the CPU
        Global OpenclDevices opencl_selectors: Vec<DeviceSelector> =
            list("opencl-devices", "LIST"), parse_devices;
        /// Use only this OpenCL platform, by index or vendor; device indices then count within it
        Global OpenclPlatform opencl_platform: Option<String> =
            text("opencl-platform", "N|VENDOR"), String::from_str;
        /// Never use the CPU
        Global NoCpu no_cpu: bool = switch("no-cpu"), parse_switch;
        /// Never use an OpenCL device
        Global NoGpu no_gpu: bool = switch("no-gpu"), parse_switch;
        /// CPU threads; after each -o, for that pool [default: all, or as many as fit the cache]
        Pool Threads thread_count: Option<NonZero<usize>> =
            scalar("threads", "N").with_short('t'), NonZero::<usize>::from_str;
        /// The logical CPUs that the threads run on: a mask such as 0x5, or a list such as 0,2-3
        Pool CpuAffinity cpu_affinity: Vec<usize> =
            scalar("cpu-affinity", "MASK|LIST"), parse_cpu_affinity;
        /// The CPU instruction set, of those that `adit devices` lists [default: the fastest]
        Global CpuLevel cpu_level: Option<Level> = scalar("cpu-level", "NAME"), parse_cpu_level;
        /// Whether RandomX allocates its 2 GiB dataset: auto, fast or light [default: auto]
        Global RandomxMode randomx_mode: Option<Option<CpuDatasetMode>> =
            scalar("randomx-mode", "MODE"), parse_randomx_mode;
        /// Neither read nor write the kernel cache
        Global OpenclNoCache no_kernel_cache: bool = switch("opencl-no-cache"), parse_switch;
        /// The OpenCL library to load instead of the system's
        Global OpenclLoader opencl_loader: Option<PathBuf> =
            text("opencl-loader", "PATH"), parse_path;
        /// Use only this kernel dialect: portable or nvidia
        Global KernelForm kernel_dialect: Option<Dialect> =
            scalar("kernel-form", "DIALECT"), parse_dialect;
        /// Where `adit tune` stores its results [default: adit/tuning.json in the user's config
        /// directory]
        Global TuningFile tuning_file: Option<PathBuf> = text("tuning-file", "PATH"), parse_path;
        /// Neither read nor write a tuning file
        Global NoTuning no_tuning: bool = switch("no-tuning"), parse_switch;
        /// Run the kernels in this file, as printed by `adit kernel`, instead of the generated ones
        Global KernelOverride kernel_override: Option<PathBuf> =
            text("kernel-override", "FILE"), parse_path;
    }

    /// OpenCL launch sizes, as in sgminer.
    #[derive(Debug, PartialEq, Eq)]
    Launch launch: LaunchSettings {
        /// Hash 2^I nonces per launch
        Pool Intensity intensity: Option<PerDevice> =
            scalar("intensity", "I,..").with_short('I'), parse_per_device;
        /// Hash 64 X nonces per launch and compute unit
        Pool XIntensity x_intensity: Option<PerDevice> =
            scalar("xintensity", "X,..").with_short('X'), parse_per_device;
        /// Hash N nonces per launch; N+M sets each command queue of a device separately
        Pool RawIntensity raw_intensity: Option<PerDevice> =
            scalar("rawintensity", "N,.."), parse_per_queue;
        /// Work-items per work-group
        Pool Worksize work_group_size: Option<PerDevice> =
            scalar("worksize", "N,..").with_short('w'), parse_per_device;
        /// Work-items for which scratch memory is allocated
        Pool ThreadConcurrency thread_concurrency: Option<PerDevice> =
            scalar("thread-concurrency", "N,.."), parse_per_device;
        /// Store every N-th row of scrypt's table, and recompute the others
        Pool LookupGap lookup_gap: Option<PerDevice> =
            scalar("lookup-gap", "N,.."), parse_per_device;
        /// Command queues, each with its own buffers
        Pool GpuThreads queue_count: Option<PerDevice> =
            scalar("gpu-threads", "N,..").with_short('g'), parse_per_device;
    }

    /// A pool's address, login and protocol options.
    Pool pool: PoolSettings {
        /// A pool, as stratum+tcp://HOST:PORT or stratum+ssl://HOST:PORT, or a node, as
        /// http://HOST:PORT; each additional URL is a fallback
        Pool Url url: Option<PoolUrl> = text("url", "URL").with_short('o'), parse_url;
        /// The user or wallet [default: x for a CryptoNote pool]
        Pool User user: Option<String> = text("user", "USER").with_short('u'), String::from_str;
        /// The password [default: x]
        Pool Pass password: Option<String> = text("pass", "PASS").with_short('p'), String::from_str;
        /// The user and the password, which are stored as --user and --pass
        Pool Userpass user_and_password: Option<String> =
            text("userpass", "USER:PASS").with_short('O'), String::from_str;
        /// The user agent that is sent to the pool [default: adit/VERSION]
        Pool UserAgent user_agent: Option<String> = text("user-agent", "TEXT"), String::from_str;
        /// The pool's weight under --load-balance [default: 1]
        Pool Quota quota: Option<u32> = scalar("quota", "N"), u32::from_str;
        /// Use TLS, regardless of the URL's scheme
        Pool Tls tls: bool = switch("tls"), parse_switch;
        /// Use TLS, and accept only the certificate with this SHA-256
        Pool TlsFingerprint tls_fingerprint: Option<Fingerprint> =
            text("tls-fingerprint", "HEX"), Fingerprint::from_str;
        /// Accept any TLS certificate, such as a self-signed one; the pool is then not
        /// authenticated
        Pool TlsNoVerify no_certificate_verification: bool = switch("tls-no-verify"), parse_switch;
        /// A SOCKS5 proxy
        Pool Proxy proxy: Option<Proxy> =
            text("proxy", "[USER:PASS@]HOST:PORT").with_short('x'), Proxy::from_str;
        /// Log every protocol message, with passwords redacted
        Pool ProtocolDump protocol_dump: bool =
            switch("protocol-dump").with_short('P'), parse_switch;
        /// Jobs per second above which a pool counts as failed [default: 1000]
        Pool MaxJobRate max_job_rate: Option<NonZero<usize>> =
            scalar("max-job-rate", "N"), NonZero::<usize>::from_str;
        /// The target at difficulty 1 as a multiple of Bitcoin's, which may be fractional
        /// [default: the algorithm's]
        Pool DifficultyFactor difficulty_factor: Option<f64> =
            scalar("difficulty-factor", "N"), parse_difficulty_factor;
        /// The hash of the coinbase transaction: sha256 or sha256d [default: the algorithm's]
        Pool CoinbaseHash coinbase_hash: Option<CoinbaseHash> =
            scalar("coinbase-hash", "HASH"), parse_coinbase_hash;
        /// Do not send mining.extranonce.subscribe
        Pool NoExtranonce no_extranonce: bool = switch("no-extranonce"), parse_switch;
        /// Ignore client.reconnect
        Pool NoClientReconnect no_client_reconnect: bool =
            switch("no-client-reconnect"), parse_switch;
        /// The worker's name in the pool's statistics
        Pool RigId rig_id: Option<String> =
            text("rig-id", "NAME").with_alias("worker"), String::from_str;
        /// Send keepalives to an idle CryptoNote pool even if it does not advertise support
        Pool Keepalive keepalive: bool = switch("keepalive"), parse_switch;
        /// Reserve the top byte of the nonce for a CryptoNote pool
        Pool Nicehash nicehash: bool = switch("nicehash"), parse_switch;
        /// Report each algorithm's hashrate, so that the pool selects one, as MoneroOcean does
        /// [default: on for moneroocean.stream without -a]
        Pool AlgoSwitch switching: bool = switch("algo-switch"), parse_switch;
        /// Never report those hashrates
        Pool NoAlgoSwitch no_switching: bool = switch("no-algo-switch"), parse_switch;
        /// Hashes per second to report instead of the calibration; 0 excludes an algorithm
        Pool AlgoPerf switching_hashrates: Vec<(Algorithm, f64)> =
            list("algo-perf", "NAME=N,.."), parse_hashrates;
        /// Ask the pool for at least this many seconds between two switches
        Pool AlgoMinTime min_switch_interval: Option<Duration> =
            scalar("algo-min-time", "S"), parse_seconds;
        /// Repeat the calibration instead of reading it from the cache
        Pool RebenchAlgo recalibrate: bool = switch("rebench-algo"), parse_switch;
        /// The cache file of a Boolberry pool's scratchpad [default: in the user's cache directory]
        Pool ScratchpadCache scratchpad_cache: Option<PathBuf> =
            text("scratchpad-cache", "FILE"), parse_path;
        /// The URL is that of a node, such as monerod, which pays to the wallet of -u
        Pool Daemon daemon: bool = switch("daemon"), parse_switch;
        /// The payout address of blocks mined at a node
        Pool CoinbaseAddr payout_address: Option<String> =
            text("coinbase-addr", "ADDRESS"), String::from_str;
        /// A node's .cookie file, instead of -u and -p
        Pool RpcCookie rpc_cookie: Option<PathBuf> = text("rpc-cookie", "FILE"), parse_path;
        /// Poll a node every second instead of long polling
        Pool NoLongpoll no_long_poll: bool = switch("no-longpoll"), parse_switch;
        /// Where blocks are stored until their node responds [default: in the user's state
        /// directory]
        Pool BlockFolder block_directory: Option<PathBuf> =
            text("block-folder", "DIRECTORY"), parse_path;
    }

    /// The APIs and the web page.
    Monitor monitor: MonitorSettings {
        /// Serve the web page, XMRig's API and /metrics on this port; 0 selects a free port
        Global HttpPort http_port: Option<u16> = scalar("http-port", "N"), u16::from_str;
        /// The listen address of the HTTP server [default: 127.0.0.1]
        Global HttpHost http_host: Option<String> = text("http-host", "HOST"), String::from_str;
        /// Serve statistics only to clients with this bearer token
        Global HttpAccessToken http_access_token: Option<String> =
            text("http-access-token", "TOKEN"), String::from_str;
        /// Allow clients with the token to pause mining, and to change pools and devices
        Global HttpNoRestricted http_allow_control: bool =
            switch("http-no-restricted"), parse_switch;
        /// The rig's name in the dashboard, the web page and the APIs [default: the host name]
        Global ApiWorkerId worker_id: Option<String> =
            text("api-worker-id", "ID"), String::from_str;
        /// Serve sgminer's API
        Global ApiListen api_listen: bool = switch("api-listen"), parse_switch;
        /// The port of sgminer's API; 0 selects a free port [default: 4028]
        Global ApiPort api_port: Option<u16> = scalar("api-port", "N"), u16::from_str;
        /// Networks with read access to sgminer's API, or write access after W:, as in
        /// W:127.0.0.1,10.0.0.0/24
        Global ApiAllow api_allow_list: Option<AllowList> =
            text("api-allow", "LIST"), AllowList::from_str;
        /// Give every address read access to sgminer's API, unless --api-allow is set
        Global ApiNetwork api_network: bool = switch("api-network"), parse_switch;
    }

    /// The log and the terminal.
    Log log: LogSettings {
        /// Log debug messages too
        Global Debug debug: bool = switch("debug"), parse_switch;
        /// Log only warnings and errors
        Global Quiet quiet: bool = switch("quiet").with_short('q'), parse_switch;
        /// Print plain log lines instead of the dashboard
        Global TextOnly text_only: bool = switch("text-only"), parse_switch;
        /// Disable colours
        Global NoColor no_color: bool = switch("no-color"), parse_switch;
        /// Log JSON lines, with all statistics at every status interval
        Global LogJson json: bool = switch("log-json"), parse_switch;
        /// Also append the log to this file
        Global LogFile file: Option<PathBuf> = text("log-file", "FILE"), parse_path;
        /// Also send the log to syslog
        Global Syslog syslog: bool = switch("syslog"), parse_switch;
    }

    /// The output format of `adit config`.
    Output output: OutputSettings {
        /// Print one JSON object instead of TOML
        Global Json json: bool = switch("json"), parse_switch;
        /// Print passwords and tokens too, so that the output is a usable config file
        Global WithSecrets with_secrets: bool = switch("with-secrets"), parse_switch;
    }

    /// Values that importers pass to the merge, which removes them.
    Internal internal: InternalSettings {
        /// The pool's priority: the lowest value is used first
        Pool Priority priority: Option<f64> = scalar("priority", ""), f64::from_str;
        /// The pool is disabled
        Pool Disabled is_disabled: bool = switch("disabled"), parse_switch;
        /// XMRig 2's variant of the algorithm
        Pool Variant variant: Option<String> = text("variant", ""), String::from_str;
        /// sgminer's difficulty multiplier
        Global Multiplier multiplier: Option<f64> = scalar("multiplier", ""), f64::from_str;
        /// cpuminer's factor of the share target
        Global TargetScale target_scale: Option<f64> = scalar("target-scale", ""), f64::from_str;
        /// cpuminer-gr's fallback pool, which has the same settings
        Pool BackupUrl backup_url: Option<String> = text("backup-url", ""), String::from_str;
        /// The protocol part of the URL's scheme, for Ethash
        Pool EthashScheme ethash_scheme: Option<String> = text("scheme", ""), String::from_str;
        /// The temperatures in °C at which mining resumes
        Global ResumeTemperature resume_temperatures: Vec<Option<f64>> =
            list("resume-temperature", ""), parse_cutoffs;
        /// The source numbers the GPUs in another order
        Global DeviceOrder has_device_order: bool = switch("device-order"), parse_switch;
        /// The source enables TLS for the HTTP API, which Adit serves only in plain text
        Global ApiTls has_api_tls: bool = switch("api-tls"), parse_switch;
    }
}

impl Key {
    /// The keys that users can set.
    pub(crate) fn iter_public() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|key| key.get_definition().section != Section::Internal)
    }

    /// Finds a public key by its name or alias.
    pub(crate) fn find_by_name(name: &str) -> Option<Self> {
        Self::iter_public()
            .find(|key| key.get_name() == name || key.get_definition().alias == Some(name))
    }

    pub(crate) fn find_by_letter(letter: char) -> Option<Self> {
        Self::iter_public().find(|key| key.get_definition().short == Some(letter))
    }

    /// The documented long flag and config key, which is also the ID of clap's argument.
    pub fn get_name(self) -> &'static str {
        self.get_definition().name
    }

    pub(crate) fn is_pool_scoped(self) -> bool {
        self.get_definition().scope == Scope::Pool
    }

    /// Whether it is one of the settings that give a pool its own devices.
    pub(crate) fn is_pool_device_key(self) -> bool {
        self.is_pool_scoped() && self.get_definition().section == Section::Devices
    }

    pub(crate) fn is_switch(self) -> bool {
        self.get_definition().kind == Kind::Switch
    }
}

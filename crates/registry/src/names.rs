//! Coins, other miners' conventions, and the names of algorithms that Adit does not mine.

use adit_core::AlgorithmInfo;

/// Each algorithm with the space-separated names and tickers of its coins. A coin that is listed
/// twice defaults to its first algorithm.
const COINS: &[(&str, &str)] = &[
    ("rx/0", "monero xmr zephyr zeph salvium sal tari xtm qrl"),
    ("rx/2", "monero xmr"),
    ("rx/wow", "wownero wow"),
    ("rx/arq", "arqma arq"),
    ("cn/r", "sumokoin sumo"),
    ("kawpow", "ravencoin raven rvn neurai xna clore cloreai neoxa neox satoxcoin satox quai"),
    ("firopow", "firo"),
    ("evrprogpow", "evrmore evr"),
    ("meowpow", "meowcoin mewc"),
    ("progpowz", "zano"),
    ("progpow-epic", "epiccash epic"),
    ("etchash", "ethereumclassic etc"),
    ("ethash", "ethereumpow ethw octaspace octa xpb"),
    ("ghostrider", "raptoreum rtm bitoreum btrm"),
    ("scrypt", "litecoin ltc dogecoin doge"),
    ("neoscrypt", "feathercoin ftc phoenixcoin pxc"),
    ("sha256d", "bitcoin btc bitcoincash bch bsv ecash xec peercoin ppc"),
    ("x11", "dash"),
    ("groestl", "groestlcoin grs"),
    ("lyra2rev2", "monacoin mona"),
    ("yescrypt", "globalboost bsty"),
    ("yescryptr8", "bitzeny zny"),
    ("yescryptr32", "wavi"),
    ("yespowerr16", "yenten ytn"),
    ("yespowertide", "tidecoin tdc"),
    ("yespowersugar", "sugarchain sugar"),
    ("yespowerurx", "uraniumx urx"),
    ("yespowerltncg", "crionic"),
    ("yespowermgpc", "magpiecoin mgpc"),
    ("yespoweradvc", "advc"),
    ("wildkeccak", "boolberry bbr"),
    ("credits", "credits cre"),
    ("pearlhash", "pearl prl"),
    ("quantus", "quantus qtc quan"),
    // Adit does not mine the following.
    ("alephium", "alephium alph"),
    ("autolykos2", "ergo erg"),
    ("beamhash", "beam"),
    ("equihash", "zcash zec"),
    ("fishhash", "ironfish iron"),
    ("karlsenhashv2", "karlsen kls"),
    ("kheavyhash", "kaspa kas"),
    ("nexapow", "nexa"),
    ("octopus", "conflux cfx"),
    ("sha512256d", "radiant rxd"),
    ("verthash", "vertcoin vtc"),
    ("verushash", "verus veruscoin vrsc"),
    ("xelishashv3", "xelis xel"),
];

/// Other miners' algorithms that Adit lacks. Suggesting a similar name would yield rejected shares.
const UNSUPPORTED_NAMES: &[&str] = &[
    // sgminer and the cpuminer family.
    "allium argon2d250 argon2d500 argon2d1000 argon2d4096 argon2d16000 axiom blake blake256r14 \
     blake256r8 blake2b blake2s blakecoin bmw bmw512 c11 decred deep hex hmq1725 jha keccakc lbry \
     lyra2h lyra2rev3 lyra2z lyra2z330 m7m minotaur minotaurx pascal pentablake phi phi1612 phi2 \
     polytimos power2b sha256dt sha256q sha256t sha3d sha512256d sia sibcoin sibcoin-mod skein \
     skein2 skunk sonoa timetravel timetravel10 tribus vanilla veltor verthash whirlpoolx x11evo \
     x11gost x12 x13bcd x13sm3 x16rt x16rt-veil x16rv2 x16s x20r x21s x22i x25x xevan yescryptr8g \
     yespower-b2b zr5",
    // XMRig, its forks, and xmr-stak.
    "argon2 argon2/chukwa argon2/chukwav2 argon2/ninja astrobwt bittube cn-heavy/tube cn-heavy/xhv \
     cn/ccx cn/gpu cn/rto cn/rwz cn/upx2 cn/xtl conceal cryptonight-heavy/xhv cryptonight/gpu \
     cryptonight_bittube2 cryptonight_conceal cryptonight_gpu cryptonight_haven \
     cryptonight_lite_v7_xor cryptonight_superfast cryptonight_v7_stellite \
     cryptonight_v8_reversewaltz flex graft haven panthera rx/graft rx/keva rx/loki rx/scash rx/sfx \
     rx/yada ryo",
    // SRBMiner.
    "argon2d_16000 argon2d_dynamic blake3_decred curvehash emberpow heavyhash \
     mike neb noid phihash qhash randomc64 randomdrgx randomepic \
     randomjuno randommachina randomopca randompcn randomscash randomscruple randomy randomzecnero \
     randomzqvx rinhash sha256d_csd verushash xelishash xelishashv2 xelishashv3 xhash yespower2b \
     yespowereqpay yespowerinterchained yespowermwc z0",
    // lolMiner, Rigel, T-Rex and TeamRedMiner.
    "abel abelian aleph alephium autolykos autolykos2 beam-iii beamhash blake3 c29ae c32 cn_conceal \
     cn_haven cn_saber cnv8_rwz cnv8_upx2 cr29 cuckaroo29 cuckatoo31_grin equi144_5 equi192_7 \
     equihash fishhash flux karlsenhash karlsenhashv2 kheavyhash mtp nexapow nimiq octopus \
     progpow progpow-veil progpow-veriblock pyrin sha256ton sha3x tensority ton \
     trtl_chukwa trtl_chukwa2 zelhash zil",
];

/// The algorithms for which sgminer scales both the pool's difficulty and the target by 256.
const DOUBLY_SCALED_ALGORITHMS: [&str; 4] = ["quark", "qubit", "anime", "sif"];

/// Returns the names of the algorithms of a coin, by its name or ticker in any case. The first is
/// the default. Adit may not mine it.
pub fn find_coin_algorithms(coin: &str) -> impl Iterator<Item = &'static str> + use<> {
    let normalized = coin.replace([' ', '-', '_', '.'], "").to_lowercase();
    let matches =
        COINS.iter().filter(move |(_, coins)| coins.split(' ').any(|it| it == normalized));
    matches.map(|&(algorithm, _)| algorithm)
}

/// Iterates over the algorithms that have coins, whether Adit mines them or not.
pub fn iter_coin_algorithms() -> impl Iterator<Item = &'static str> {
    COINS.iter().map(|&(algorithm, _)| algorithm)
}

/// Iterates over other miners' names for what Adit lacks.
pub fn iter_unsupported_names() -> impl Iterator<Item = &'static str> {
    UNSUPPORTED_NAMES.iter().flat_map(|names| names.split(' '))
}

/// Returns `name` in lower case if it is another miner's name for something that Adit lacks.
pub fn find_unsupported_name(name: &str) -> Option<&'static str> {
    iter_unsupported_names().find(|known| known.eq_ignore_ascii_case(name.trim()))
}

/// Splits a name that includes the parameter N, such as cpuminer's `scrypt:2048`, into both.
pub fn split_parameterized_name(name: &str) -> Option<(&str, &str)> {
    name.split_once(':').or(name.eq_ignore_ascii_case("scryptn2").then_some(("scrypt", "1048576")))
}

/// Returns the factor by which sgminer scales the share target of `algorithm`, apart from its
/// `difficulty-multiplier`.
pub fn get_sgminer_target_factor(algorithm: &AlgorithmInfo) -> f64 {
    let is_doubly_scaled = DOUBLY_SCALED_ALGORITHMS.contains(&algorithm.name);
    if is_doubly_scaled { 256.0 } else { algorithm.difficulty_factor }
}

//! The stages of the plain hash functions, from which chains are composed.

pub use adit_blake::{BLAKE256, BLAKE512};
pub use adit_bmw::{BMW256, BMW512};
pub use adit_cubehash::{CUBEHASH256, CUBEHASH512};
pub use adit_echo::ECHO512;
pub use adit_fugue::{FUGUE256, FUGUE512};
pub use adit_groestl::{GROESTL256, GROESTL512};
pub use adit_hamsi::{HAMSI256, HAMSI512};
pub use adit_haval::HAVAL256;
pub use adit_jh::{JH256, JH512};
pub use adit_keccak::{KECCAK256, KECCAK512};
pub use adit_luffa::LUFFA512;
pub use adit_panama::PANAMA;
pub use adit_sha2::{SHA256, SHA512};
pub use adit_shabal::SHABAL512;
pub use adit_shavite::{SHAVITE256, SHAVITE512};
pub use adit_simd::SIMD512;
pub use adit_skein::{SKEIN256, SKEIN512};
pub use adit_whirlpool::{WHIRLPOOL, WHIRLPOOL_T};

//! Wild Keccak.

use adit_core::{Algorithm, AlgorithmInfo, ContextInput, HeaderLayout, JobFormat};
use adit_wild_keccak::{ScratchpadSpec, WILD_KECCAK};
use chain::{Chain, MAX_BLOB_BYTES};

use crate::bitcoin::BITCOIN;

pub fn create_algorithms() -> Vec<Algorithm> {
    let info = AlgorithmInfo {
        name: "wildkeccak",
        aliases: &["wildkeccak_ocl", "wildkeccak_ocl_multistep"],
        known_digest: "1cb74a4811f4e2cb3532d7169b0b8d3e2f6877600fff928c4d00481e9276aec6",
        job_format: JobFormat::ScratchpadBlob,
        mean_block_seconds: 120,
        header: HeaderLayout {
            typical_bytes: 81,
            min_bytes: 9,
            max_bytes: MAX_BLOB_BYTES,
            nonce_offset: 1,
        },
        context_input: Some(ContextInput::Scratchpad),
        ..BITCOIN
    };
    vec![Algorithm::new(Chain::new(info).add_stages(&[WILD_KECCAK]).with_dataset(ScratchpadSpec))]
}

//! The encodings of a proof in a share.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// The share field of a Zstandard-compressed proof.
pub(super) const ZSTD_FIELD: &str = "plain_proof_zst";

/// The compression that precedes base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProofEncoding {
    Plain,
    Gzip,
    Zstd,
}

impl ProofEncoding {
    pub fn get_field_name(self) -> &'static str {
        if self == Self::Zstd { ZSTD_FIELD } else { "plain_proof" }
    }

    pub fn encode_proof(self, proof: &[u8]) -> Option<String> {
        Some(match self {
            Self::Plain => BASE64_STANDARD.encode(proof),
            Self::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
                encoder.write_all(proof).ok()?;
                BASE64_STANDARD.encode(encoder.finish().ok()?)
            }
            Self::Zstd => BASE64_STANDARD.encode(compress_to_vec(proof, CompressionLevel::Fastest)),
        })
    }
}

//! The URL schemes that each job format supports.

use adit_core::{Algorithm, JobFormat};

use super::error::ConfigError;
use super::url::Scheme;

/// Checks that some protocol carries the jobs of `algorithm` over `scheme`.
pub(super) fn check_scheme(scheme: Scheme, algorithm: Algorithm) -> Result<(), ConfigError> {
    use Scheme::{EthProxy, FinalTargets, Http, Stratum};
    let (is_supported, schemes) = match algorithm.info().job_format {
        JobFormat::BitcoinHeader | JobFormat::CryptoNoteBlob => {
            (matches!(scheme, Stratum | Http), "stratum+tcp://, stratum+ssl:// or a node's http://")
        }
        JobFormat::PrebuiltHeader => (scheme == Http, "a node's getwork, at http://HOST:PORT"),
        JobFormat::PearlHeader => {
            (matches!(scheme, Stratum | FinalTargets), "stratum+tcp:// or stratum+ssl://")
        }
        JobFormat::ScratchpadBlob | JobFormat::QuantusHeader | JobFormat::EpicHeader => {
            (scheme == Stratum, "stratum+tcp:// or stratum+ssl://")
        }
        JobFormat::ZanoWork => {
            (matches!(scheme, Stratum | EthProxy), "stratum+tcp:// or stratum+ssl://")
        }
        JobFormat::HeaderHashAndHeight | JobFormat::HeaderHashAndSeed => {
            (!matches!(scheme, Http | FinalTargets), "stratum+tcp:// or stratum+ssl://")
        }
    };
    is_supported
        .then_some(())
        .ok_or(ConfigError::WrongScheme { algorithm: algorithm.info().name, schemes })
}

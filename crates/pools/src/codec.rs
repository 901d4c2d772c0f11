//! The message formats, for implementing the pool's side of a protocol.

pub use crate::json::fields::{
    get_param, parse_difficulty, parse_hash, parse_hex_array, parse_hex_bytes, parse_hex_digits,
    parse_hex_word,
};
pub use crate::json::message::{Message, MessageWriter, RpcError};
pub use crate::protocols::boolberry::chain::{Addendum, BlockRef};
pub use crate::protocols::cryptonote::job::BlobFormat;
pub use crate::protocols::epic::job::compute_header_hash;
pub use crate::protocols::ethash::job::format_hash;
pub use crate::protocols::pearl::job::{BLOCK_HEADER_BYTES, CERTIFICATE_VERSION, PARENT_RANGE};
pub use crate::protocols::pearl::target::scale_base_target;
pub use crate::protocols::quantus::job::QuantusTarget;
pub use crate::protocols::stratum_v1::job::{JobTemplate, sha256d};
pub use crate::transport::lines::LineBuffer;

//! scrypt and NeoScrypt.

use adit_core::{Algorithm, AlgorithmInfo, ParameterSchema};
use adit_scrypt::{NEOSCRYPT, NeoScryptParameters, SCRYPT, ScryptParameters};
use chain::Chain;

use crate::bitcoin::BITCOIN;

static SCHEMA: ParameterSchema<ScryptParameters, Chain> = ParameterSchema {
    keys: ScryptParameters::KEYS,
    set_value: ScryptParameters::with_value,
    create_solver: |info, parameters| Chain::new(info).add_stage(SCRYPT, parameters),
};

pub fn create_algorithms() -> Vec<Algorithm> {
    let scrypt = AlgorithmInfo {
        name: "scrypt",
        aliases: &["ckolivas", "alexkarnew", "alexkarnold", "bufius", "psw", "zuikkis", "arebyp"],
        difficulty_factor: 65536.0,
        known_digest: "bc540a1a801df96e493005c71e010e2d387607fbf0fec416fd3c2645aa1ba9d2",
        ..BITCOIN
    };
    let nscrypt = AlgorithmInfo {
        name: "nscrypt",
        aliases: &[
            "adaptive-n-factor",
            "adaptive-nfactor",
            "adaptive-nscrypt",
            "adaptive-n-scrypt",
        ],
        known_digest: "67bc1237b713ec9858c9975a3a1056a0609c01587139a730bb17397fd7f3a382",
        ..scrypt
    };
    let neoscrypt = AlgorithmInfo {
        name: "neoscrypt",
        difficulty_factor: 65536.0,
        known_digest: "7258961afb33fd12d00cacb8d63f4f4f52bb6917043865dd24a08f578853122d",
        ..BITCOIN
    };
    vec![
        SCHEMA.create_algorithm(scrypt, ScryptParameters::new(10)),
        SCHEMA.create_algorithm(nscrypt, ScryptParameters::new(11)),
        Algorithm::new(Chain::new(neoscrypt).add_stage(NEOSCRYPT, NeoScryptParameters::default())),
    ]
}

//! The coins of yescrypt and yespower.

use adit_core::{Algorithm, AlgorithmInfo, ParameterSchema};
use adit_yescrypt::{PARAMETERIZED_YESCRYPT, YESCRYPT, YESPOWER, YespowerParameters};
use chain::Chain;

use crate::bitcoin::BITCOIN;

const YESCRYPT_INFO: AlgorithmInfo = AlgorithmInfo {
    name: "yescrypt",
    aliases: &["yescrypt-multi"],
    difficulty_factor: 65536.0,
    known_digest: "ae955413ae874374e49bcce4d5476fde4903b10a1402377f8ed70adf5968d9f7",
    uses_cpu_by_default: true,
    ..BITCOIN
};

static YESCRYPT_SCHEMA: ParameterSchema<YespowerParameters, Chain> = ParameterSchema {
    keys: YespowerParameters::KEYS,
    set_value: YespowerParameters::with_yescrypt_value,
    create_solver: |info, parameters| match parameters == YespowerParameters::YESCRYPT {
        true => Chain::new(info).add_stages(&[YESCRYPT]).with_cache_bound_scratch(),
        false => Chain::new(info)
            .add_stage(PARAMETERIZED_YESCRYPT, parameters)
            .with_cache_bound_scratch()
            .without_kernels(),
    },
};

static YESPOWER_SCHEMA: ParameterSchema<YespowerParameters, Chain> = ParameterSchema {
    keys: YespowerParameters::KEYS,
    set_value: YespowerParameters::with_value,
    create_solver: |info, parameters| {
        Chain::new(info)
            .add_stage(YESPOWER, parameters)
            .with_cache_bound_scratch()
            .without_kernels()
    },
};

fn create_yescrypt(
    name: &'static str,
    (n, r, personalization): (usize, usize, &'static str),
    known_digest: &'static str,
) -> Algorithm {
    let info = AlgorithmInfo { name, aliases: &[], known_digest, ..YESCRYPT_INFO };
    YESCRYPT_SCHEMA.create_algorithm(info, YespowerParameters { n, r, personalization })
}

fn create_yespower(
    name: &'static str,
    aliases: &'static [&'static str],
    (n, r, personalization): (usize, usize, &'static str),
    known_digest: &'static str,
) -> Algorithm {
    let info = AlgorithmInfo { name, aliases, known_digest, ..YESCRYPT_INFO };
    YESPOWER_SCHEMA.create_algorithm(info, YespowerParameters { n, r, personalization })
}

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![
        YESCRYPT_SCHEMA.create_algorithm(YESCRYPT_INFO, YespowerParameters::YESCRYPT),
        create_yescrypt(
            "yescryptr8",
            (2048, 8, "Client Key"),
            "727148f2c0e778655717a92db8831aa1b241aefd7d1a51b4c7294c264ae82162",
        ),
        create_yescrypt(
            "yescryptr16",
            (4096, 16, "Client Key"),
            "03695508103955e53e70aa9914f5635c26e4a7321f25e2d800b3ca6695d7dd68",
        ),
        create_yescrypt(
            "yescryptr32",
            (4096, 32, "WaviBanana"),
            "b9c8ba8527fb47306ff753329a8c25c421450a24cec7df77b470f8ecc31d49ba",
        ),
        create_yespower(
            "yespower",
            &[],
            (2048, 32, ""),
            "925903a9c3c9e24f710d5b46e2a5efb72b0524d00aaa75af03bae616a1e5e389",
        ),
        create_yespower(
            "yespowerr16",
            &["yenten"],
            (4096, 16, ""),
            "814dc9c0afb1db4d527125bcc7f6352724b78d11c2ed2a0bb1bddf8d18cef083",
        ),
        create_yespower(
            "yespowertide",
            &["tidecoin"],
            (2048, 8, ""),
            "66cdd2fa32fd05c3c2bc8fc44744956c1ab17a929615a4062b7d4cbcf6afca6c",
        ),
        create_yespower(
            "cpupower",
            &["yespowercpu"],
            (2048, 32, "CPUpower: The number of CPU working or available for proof-of-work mining"),
            "eccdc49bdad6732ab7ad53deb66a18ecdad01011ab4c3979d6ad8d3139346873",
        ),
        create_yespower(
            "yespowersugar",
            &["sugarchain"],
            (
                2048,
                32,
                "Satoshi Nakamoto 31/Oct/2008 Proof-of-work is essentially one-CPU-one-vote",
            ),
            "ff438e2a4675a4d3f44d499aa953077aab87b91e4fb34dca0b1ded2f348f6be1",
        ),
        create_yespower(
            "yespoweriots",
            &[],
            (2048, 32, "Iots is committed to the development of IOT"),
            "123abd31475e27c826374d937b6b22fcc0c267ed546b2ec82ec4cde4ecbc08cb",
        ),
        create_yespower(
            "yespowerlitb",
            &[],
            (2048, 32, "LITBpower: The number of LITB working or available for proof-of-work mini"),
            "bd08e690e8d965da38348dcca7e8e151a9344159184efc5aeea1b093df9f3d32",
        ),
        create_yespower(
            "yespoweric",
            &[],
            (2048, 32, "IsotopeC"),
            "9fac7eb9ec542af38894cac6a5b40b7923e7a7d41d36a786cbbf1e3f59d84e0d",
        ),
        create_yespower(
            "yespowerurx",
            &[],
            (2048, 32, "UraniumX"),
            "5b37646dac7f06624f38dc66b06edd50c33dae80cf25cc6bf7ff6b7baa5e3702",
        ),
        create_yespower(
            "yespowerltncg",
            &[],
            (2048, 32, "LTNCGYES"),
            "d025953168b9e142eee01fa6954b90757621b404792a833ea3f0fd70a582ba0d",
        ),
        create_yespower(
            "yespowermgpc",
            &[],
            (2048, 32, "Magpies are birds of the Corvidae family."),
            "4bfdc3337b48a50591bd573e1b71081ab5a0b1a0f5b3d2a0cd974d80c0461e3e",
        ),
        create_yespower(
            "yespoweradvc",
            &[],
            (2048, 32, "Let the quest begin"),
            "80aee1783d1844df1d784153823f778ed470f62d7889a1aa97a55f8d8e89157e",
        ),
    ]
}

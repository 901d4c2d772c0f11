//! The limits of parameters and headers.

use adit_pearl::Pattern;

use crate::{SMALL, create_algorithm, create_header};

#[test]
fn invalid_parameters_are_rejected_by_name() {
    for (parameters, expected) in [
        ("m=0", "m must be an integer from 1"),
        ("n=16777217", "n must be an integer from 1 to 16777216"),
        ("m=12 row_pattern=0-7", "m must be a multiple of 8"),
        ("n=48 column_pattern=0-7,16-23", "n must be a multiple of 32"),
        ("k=1024", "k must be an integer from 2048"),
        ("k=4100", "k must be a multiple of 64"),
        ("k=4096 rank=512", "from 8192 to 65536"),
        ("rank=64", "rank must be an integer from 128"),
        ("rank=192", "rank must be a power of two"),
        ("row_pattern=0-2 column_pattern=0-15", "even lengths"),
        ("row_pattern=0-1 column_pattern=0-7", "not 2 and 8"),
        ("row_pattern=0-31 column_pattern=0-15", "not 32 and 16"),
        ("row_pattern=0-1 column_pattern=0-127 k=65536", "exceed 3145728 bytes"),
        ("n=1048576 k=4096", "n × k must be at most 1073741824 bytes"),
        ("n=4096 matrix_seed=0000000000000000 m=16", "n × k must be at most 4194304 bytes"),
        ("m=524288 n=524288 k=2048 row_pattern=0-1 column_pattern=0-15", "more tiles than"),
        ("row_offset=1", "row_offset 1 is not the first row"),
        ("n=256 column_offset=256", "column_offset 256 is not the first column"),
        ("matrix_seed=00", "16 hex digits"),
        ("certificate_version=4", "certificate_version must be 3"),
    ] {
        let message = create_algorithm(parameters).unwrap_err().to_string();
        assert!(message.contains(expected), "{parameters}: {message}");
    }
}

#[test]
fn patterns_that_the_consensus_cannot_encode_are_rejected() {
    let four_progressions = "0,2,8,10,32,34,40,42,128,130,136,138,160,162,168,170";
    for text in [
        "",
        "1,2",
        "0,0",
        "0,2,1",
        "0,1,3",
        "0,1,3,4",
        "0,257",
        "0-128",
        "0-4294967295",
        "3-0",
        "0,x",
        "0,4294967295",
        four_progressions,
    ] {
        assert_eq!(text.parse::<Pattern>(), Err(()), "{text}");
    }
}

#[test]
fn tiles_partition_each_period() {
    for text in ["0-7", "0,8", "0,256", "0-1,8-9,16-17", "0,2,12,14,48,50,60,62"] {
        let pattern: Pattern = text.parse().unwrap();
        assert_eq!(pattern.to_string(), text);
        let dimension = 2 * pattern.get_period();
        let tiles: Vec<_> =
            (0..dimension / pattern.get_index_count()).map(|it| pattern.list_indices(it)).collect();
        assert!(tiles.is_sorted(), "{text}");
        let mut indices = tiles.concat();
        indices.sort_unstable();
        assert_eq!(indices, Vec::from_iter(0..dimension), "{text}");
    }
}

#[test]
fn a_higher_rank_is_credited_only_for_its_steps() {
    for (parameters, expected) in [("k=4096", 4096), ("k=4160", 4096), ("k=4096 rank=256", 2048)] {
        let solver = create_algorithm(parameters).unwrap().solver();
        assert_eq!(solver.get_hashes_per_nonce(), 8 * 16 * expected, "{parameters}");
    }
}

#[test]
fn header_expansion_checks_the_length_and_the_configuration() {
    let algorithm = create_algorithm(SMALL).unwrap();
    let mut header = create_header(algorithm, 1, 2);
    let expand_header = |header: &[u8]| algorithm.solver().expand_header(header);
    assert_eq!(expand_header(&header).as_ref(), Ok(&header));
    assert_eq!(expand_header(&header[..76]), Ok(create_header(algorithm, 0, 0)));
    for length in [0, 75, 80, 132] {
        let message = expand_header(&header[..length]).unwrap_err().to_string();
        assert!(message.contains("76, 128 or 136 bytes"), "{message}");
    }
    header[77] ^= 1;
    assert!(expand_header(&header).unwrap_err().to_string().contains("mining configuration"));
}

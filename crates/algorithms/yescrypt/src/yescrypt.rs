//! yescrypt 0.5 and yespower 1.0.

use adit_sha2::pbkdf2::{CompactSha256, Hmac};
use lanes::{NarrowBackend, Scratch, Word, array, lane};
use stages::{Hash, MemoryHard, primitive};

use crate::parameters::YespowerParameters;
use crate::pwxform::{ReadOnlySboxes, WritableSboxes, shuffle_words, unshuffle_words};
use crate::smix::BlockTable;

/// yescrypt with N = 2048, r = 8, and the header as personalisation.
pub struct Yescrypt;
/// yescrypt with other parameters. Those of [`Yescrypt`] are constants in its compiled code.
pub struct ParameterizedYescrypt;
/// yespower.
pub struct Yespower;

primitive! {
    Yescrypt: "yescrypt", 32;
    ParameterizedYescrypt: "yescrypt_parameterized", 32, YespowerParameters;
    Yespower: "yespower", 32, YespowerParameters;
}

#[lane]
fn split_header<B: NarrowBackend>(backend: B, header: &[B::U64]) -> [B::U32; 20] {
    array(|i| backend.split(header[i / 2])[i % 2])
}

#[lane]
fn join_digest<B: NarrowBackend>(backend: B, digest: [B::U32; 8]) -> [B::U64; 4] {
    array(|i| backend.join(digest[2 * i], digest[2 * i + 1]))
}

#[lane]
impl Yescrypt {
    fn create_table() -> BlockTable<ReadOnlySboxes> {
        BlockTable::new(2048, 8)
    }
}

#[lane]
impl<B: NarrowBackend> MemoryHard<B> for Yescrypt {
    type Word = B::U64;
    type Digest = [B::U64; 4];

    fn scratch_bytes(_: ()) -> usize {
        Self::create_table().region.end()
    }

    fn hash(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        _: (),
        header: &[B::U64],
    ) -> Self::Digest {
        compute_yescrypt(backend, scratch, Self::create_table, "", header)
    }
}

#[lane]
impl<B: NarrowBackend> MemoryHard<B> for ParameterizedYescrypt {
    type Word = B::U64;
    type Digest = [B::U64; 4];

    fn scratch_bytes(parameters: YespowerParameters) -> usize {
        BlockTable::<ReadOnlySboxes>::new(parameters.n, parameters.r).region.end()
    }

    fn hash(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        parameters: YespowerParameters,
        header: &[B::U64],
    ) -> Self::Digest {
        let create_table = move || BlockTable::new(parameters.n, parameters.r);
        compute_yescrypt(backend, scratch, create_table, parameters.personalization, header)
    }
}

/// The limits of [`YespowerParameters::with_yescrypt_value`] apply. The outlined steps call
/// `create_table` again, so that constant sizes stay constants in them.
#[lane]
fn compute_yescrypt<B: NarrowBackend>(
    backend: B,
    scratch: &mut impl Scratch<B::U64>,
    create_table: impl Fn() -> BlockTable<ReadOnlySboxes> + Copy,
    personalization: &str,
    header: &[B::U64],
) -> [B::U64; 4] {
    let (v, header, zero) = (create_table(), split_header(backend, header), backend.splat(0u64));
    let mut salted_hmac = Hmac::new(backend, CompactSha256::hash::<80>(backend, &header));
    let tail = salted_hmac.absorb(backend, &header);
    backend.repeat(v.sub_block_count, &mut [zero; 0], |k, _| {
        let halves: [_; 2] = array(|i| {
            salted_hmac.derive_block::<{ 80 + 68 }>(
                backend,
                tail,
                B::U32::from_index(backend, k * 2 + (i + 1)),
            )
        });
        let block = shuffle_words(backend, array(|i| halves[i / 8][i % 8]));
        v.store(backend, scratch, zero, B::U64::from_index(backend, k), block);
    });
    let first_sub_block = unshuffle_words(backend, v.load(backend, scratch, zero, zero));

    v.initialize_sboxes(backend, scratch);
    let selector =
        backend.call_outlined(|| create_table().run_smix1::<B, _, true>(backend, scratch, 0));
    backend.call_outlined(|| create_table().run_smix2::<B, _, true>(backend, scratch, 0, selector));

    let mut keyed_hmac = Hmac::new(backend, array::<_, 8>(|i| first_sub_block[i]));
    backend.repeat(v.sub_block_count, &mut keyed_hmac, |k, keyed_hmac| {
        let block = v.load(
            backend,
            scratch,
            backend.splat(v.row_count as u64),
            B::U64::from_index(backend, k),
        );
        keyed_hmac.absorb(backend, &unshuffle_words(backend, block));
    });
    let one = backend.splat(1u32);
    let client_key = match v.sub_block_count * 64 {
        1024 => keyed_hmac.derive_block::<{ 1024 + 68 }>(backend, &[], one),
        2048 => keyed_hmac.derive_block::<{ 2048 + 68 }>(backend, &[], one),
        3072 => keyed_hmac.derive_block::<{ 3072 + 68 }>(backend, &[], one),
        _ => keyed_hmac.derive_block::<{ 4096 + 68 }>(backend, &[], one),
    };
    let mut client_hmac = Hmac::new(backend, client_key);
    let mac = match personalization.as_bytes().split_last_chunk() {
        // A PBKDF2 block is the MAC of the salt followed by the big-endian block number.
        Some((start, &end)) => {
            client_hmac.derive_block_from_bytes(backend, start, u32::from_be_bytes(end))
        }
        None => {
            let tail = client_hmac.absorb(backend, &header);
            client_hmac.finish::<{ 80 + 64 }>(backend, tail)
        }
    };
    join_digest(backend, CompactSha256::hash::<32>(backend, &mac))
}

impl Yespower {
    fn create_table(parameters: YespowerParameters) -> (BlockTable<WritableSboxes>, &'static str) {
        (BlockTable::new(parameters.n, parameters.r), parameters.personalization)
    }
}

#[lane]
impl<B: NarrowBackend> MemoryHard<B> for Yespower {
    type Word = B::U64;
    type Digest = [B::U64; 4];

    fn scratch_bytes(parameters: YespowerParameters) -> usize {
        Self::create_table(parameters).0.region.end()
    }

    fn hash(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        parameters: YespowerParameters,
        header: &[B::U64],
    ) -> Self::Digest {
        let ((v, personalization), zero) = (Self::create_table(parameters), backend.splat(0u64));
        let salted_hmac =
            Hmac::new(backend, CompactSha256::hash::<80>(backend, &split_header(backend, header)));
        // Only the first 128 bytes of the derived key are ever read.
        let mut derived = [[backend.splat(0u32); 8]; 4];
        for (block_number, words) in (1..).zip(&mut derived) {
            *words = salted_hmac.derive_block_from_bytes(
                backend,
                personalization.as_bytes(),
                block_number,
            );
        }
        for k in 0..2 {
            let block = shuffle_words(backend, array(|i| derived[2 * k + i / 8][i % 8]));
            v.store(backend, scratch, zero, backend.splat(k as u64), block);
        }

        v.initialize_sboxes(backend, scratch);
        let call_count = backend.call_outlined(|| v.expand_first_row(backend, scratch));
        let selector =
            backend.call_outlined(|| v.run_smix1::<B, _, true>(backend, scratch, call_count));
        backend
            .call_outlined(|| v.run_smix2::<B, _, false>(backend, scratch, call_count, selector));

        let last_sub_block = v.load(
            backend,
            scratch,
            backend.splat(v.row_count as u64),
            backend.splat(v.sub_block_count as u64 - 1),
        );
        join_digest(
            backend,
            Hmac::new(backend, unshuffle_words(backend, last_sub_block))
                .finish::<{ 32 + 64 }>(backend, &derived[0]),
        )
    }
}

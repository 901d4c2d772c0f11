//! Lowers scratch memory and dataset accesses to loads and stores of aligned 32-bit words.

use lanes::{Backend, Dataset, Quad, Region, Scratch, Word};

use crate::builder::{
    IrBuilder, IrWord32, Limbs, emit_binary, get_tuning, uses_quad_subgroups, with_graph,
};
use crate::graph::{BinaryOp, Op, ScratchRegion};

impl<W: Limbs + Word> Scratch<W> for IrBuilder {
    fn load<const N: usize>(&mut self, region: Region, offset: W) -> [W; N] {
        let words = emit_load(get_shared_region(region), offset.to_limbs()[0], N * W::LIMB_COUNT);
        std::array::from_fn(|i| W::from_limbs(&words[i * W::LIMB_COUNT..]))
    }

    fn store<const N: usize>(&mut self, region: Region, offset: W, words: [W; N]) {
        emit_store(
            get_shared_region(region),
            offset.to_limbs()[0],
            words.into_iter().flat_map(W::to_limbs).collect(),
        );
    }

    fn load_quads<const N: usize>(&mut self, region: Region, offset: W) -> [Quad<W>; N] {
        let (memory, offset, words_per_quad) = get_quad_partition(region, offset.to_limbs()[0]);
        let words = emit_load(memory, offset, N * words_per_quad * W::LIMB_COUNT);
        let word = |quad: usize, i: usize| {
            W::from_limbs(&words[(quad * words_per_quad + i % words_per_quad) * W::LIMB_COUNT..])
        };
        std::array::from_fn(|quad| Quad(std::array::from_fn(|i| word(quad, i))))
    }

    fn store_quads<const N: usize>(&mut self, region: Region, offset: W, quads: [Quad<W>; N]) {
        let (memory, offset, words_per_quad) = get_quad_partition(region, offset.to_limbs()[0]);
        let words = quads.iter().flat_map(|quad| &quad.0[..words_per_quad]);
        emit_store(memory, offset, words.flat_map(|word| word.to_limbs()).collect());
    }

    fn load_pairs(&mut self, region: Region, offset: W) -> Quad<[W; 2]> {
        let region = align_to_pairs::<W>(region);
        compute_pair_offsets(offset).map_with_effects(*self, |offset| self.load(region, offset))
    }

    fn store_pairs(&mut self, region: Region, offset: W, pairs: Quad<[W; 2]>) {
        let region = align_to_pairs::<W>(region);
        let parts = compute_pair_offsets(offset).zip(pairs, |offset, pair| (offset, pair));
        parts.map_with_effects(*self, |(offset, pair)| self.store(region, offset, pair));
    }
}

/// Returns `region` with the alignment of the offsets of single pairs, which are accessed separately.
fn align_to_pairs<W: Limbs>(region: Region) -> Region {
    Region { alignment: region.alignment.min(8 * W::LIMB_COUNT), ..region }
}

fn compute_pair_offsets<W: Limbs + Word>(start: W) -> Quad<W> {
    let distance =
        |i: usize| W::splat(start.backend(), W::Int::from((8 * W::LIMB_COUNT * i) as u32));
    Quad::new(std::array::from_fn(distance)).map(|distance| start + distance)
}

impl Dataset<IrBuilder> for IrBuilder {
    fn load_entry<const N: usize>(&mut self, index: IrWord32) -> [IrWord32; N] {
        let words = emit_load_words(Op::DatasetLoad { index: index.0, word_count: N }, N);
        std::array::from_fn(|i| words[i])
    }

    fn load_head_word(&mut self, index: IrWord32) -> IrWord32 {
        IrWord32(with_graph(|graph| graph.add_pure(Op::DatasetHeadLoad(index.0), false)))
    }
}

/// Returns `region` as memory that all work-items of a hash share.
fn get_shared_region(region: Region) -> ScratchRegion {
    ScratchRegion { region, work_item_count: get_tuning().get_subgroup_size() }
}

/// Returns one work-item's partition of a `region` of quads, `offset` within that partition, and
/// the number of words per quad that it holds.
fn get_quad_partition(region: Region, offset: IrWord32) -> (ScratchRegion, IrWord32, usize) {
    if !uses_quad_subgroups() {
        return (get_shared_region(region), offset, 4);
    }
    let region = Region { bytes: region.bytes / 4, alignment: region.alignment / 4, ..region };
    (ScratchRegion { region, work_item_count: 1 }, offset >> 2, 1)
}

fn emit_load(memory: ScratchRegion, offset: IrWord32, word_count: usize) -> Vec<IrWord32> {
    if memory.region.alignment < 4 {
        let words = emit_load(widen_to_words(memory), offset & !3, word_count + 1);
        let bits = (offset & 3) << 3;
        return words
            .windows(2)
            .map(|pair| emit_shr(pair[0], bits) | emit_shl(pair[1] << 1, bits ^ 31))
            .collect();
    }
    let access = with_graph(|graph| graph.register_access(memory));
    emit_load_words(Op::Load { access, offset: offset.0, word_count }, word_count)
}

fn emit_load_words(load: Op, word_count: usize) -> Vec<IrWord32> {
    with_graph(|graph| {
        let load = graph.push(load, false);
        (0..word_count).map(|i| IrWord32(graph.add_pure(Op::ExtractWord(load, i), false))).collect()
    })
}

fn emit_store(memory: ScratchRegion, offset: IrWord32, words: Vec<IrWord32>) {
    if memory.region.alignment < 4 {
        let (memory, start, bits) = (widen_to_words(memory), offset & !3, (offset & 3) << 3);
        let (old, last) = (emit_load(memory, start, words.len() + 1), words.len());
        let zero = offset.backend().splat(0u32);
        let padded = [&[zero], &words[..], &[zero]].concat();
        let mut new: Vec<_> = padded
            .windows(2)
            .map(|pair| emit_shr(pair[0] >> 1, bits ^ 31) | emit_shl(pair[1], bits))
            .collect();
        let high_bytes = emit_shl(!zero, bits);
        new[0] |= old[0] & !high_bytes;
        new[last] |= old[last] & high_bytes;
        return emit_store(memory, start, new);
    }
    with_graph(|graph| {
        let (access, words) =
            (graph.register_access(memory), words.iter().map(|word| word.0).collect());
        graph.push(Op::Store { access, offset: offset.0, words }, false);
    });
}

/// Returns the region with word alignment, and with padding for an access that starts in its last
/// word.
fn widen_to_words(ScratchRegion { region, work_item_count }: ScratchRegion) -> ScratchRegion {
    ScratchRegion {
        region: Region { bytes: region.bytes + 16, alignment: 4, ..region },
        work_item_count,
    }
}

fn emit_shl(word: IrWord32, bits: IrWord32) -> IrWord32 {
    IrWord32(emit_binary(BinaryOp::Shl, word.0, bits.0))
}

fn emit_shr(word: IrWord32, bits: IrWord32) -> IrWord32 {
    IrWord32(emit_binary(BinaryOp::Shr, word.0, bits.0))
}

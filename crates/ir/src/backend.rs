//! The IR builder's loops and calls.

use lanes::{Backend, State};

use crate::builder::{IrBuilder, IrWord32, IrWord64, LoopIndex, get_tuning, uses_quad_subgroups};
use crate::loops;

impl Backend for IrBuilder {
    type U32 = IrWord32;
    type U64 = IrWord64;
    type Index = LoopIndex;

    fn constant_index(self, value: usize) -> LoopIndex {
        LoopIndex(self.splat(value as u32))
    }

    #[inline(never)]
    fn call_outlined<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }

    fn call_specialized<T>(self, body: impl FnOnce() -> T) -> T {
        self.call_outlined(body)
    }

    fn repeat<S: State>(
        self,
        count: usize,
        state: &mut S,
        mut body: impl FnMut(LoopIndex, &mut S),
    ) {
        // A vtable has two entries for a closure, and an inlined `body` would be compiled in both.
        let mut call_body = |round, state: &mut S| self.call_outlined(|| body(round, state));
        loops::emit_repeat(self, get_tuning(), count, state, &mut call_body);
    }

    fn repeat_with_loads<S: State, X, T>(
        self,
        count: usize,
        (state, memory): (&mut S, &mut X),
        load: impl Fn(LoopIndex, &mut X) -> T + Copy,
        mut body: impl FnMut(LoopIndex, &mut S, &mut X, T),
    ) {
        let batch_size = loops::find_largest_divisor(count, get_tuning().load_batch_size);
        self.repeat(count / batch_size, state, |batch, state| {
            let rounds = (0..batch_size).map(|i| batch * batch_size + i);
            let inputs: Vec<_> = rounds.map(|round| (round, load(round, memory))).collect();
            inputs.into_iter().for_each(|(round, input)| body(round, state, memory, input));
        });
    }

    fn distributes_quads(self) -> bool {
        uses_quad_subgroups()
    }
}

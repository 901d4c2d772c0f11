//! The memory-hard loop, with two random reads and writes of the scratchpad per iteration.

use lanes::{Backend, NarrowBackend, Routine, Scratch, State, Word, array, lane};

use crate::layout::ScratchLayout;
use crate::parameters::CryptoNightParameters;
use crate::random_math::{generate_program, interpret_program};
use crate::variant::{VARIANT_1, VARIANT_2, VARIANT_HEAVY, VARIANT_R};

/// Variant R's random math: maps nine input registers to the four variable registers.
trait RandomMathFn<B: Backend>: Fn([B::U32; 9]) -> [B::U32; 4] + Copy {}

impl<B: Backend, F: Fn([B::U32; 9]) -> [B::U32; 4] + Copy> RandomMathFn<B> for F {}

/// The loop-carried state of all variants. `a`, `b` and `e` are the specification's names.
pub struct Registers<B: NarrowBackend> {
    a: [B::U64; 2],
    b: B::Pair,
    e: B::Pair,
    /// Variant 2's division and square root results, or variant R's four variable registers.
    math_registers: [B::U64; 2],
    /// The value that variant 1 XORs into a stored word.
    tweak: B::U64,
    /// The next iteration's first address. It differs from `a[0]` only in the heavy variant.
    address: B::U64,
}

impl<B: NarrowBackend> State for Registers<B> {
    fn for_each_node(&mut self, visit: &mut dyn FnMut(&mut u32)) {
        let Self { a, b, e, math_registers, tweak, address } = self;
        let parts: [&mut dyn State; 6] = [a, b, e, math_registers, tweak, address];
        parts.into_iter().for_each(|part| part.for_each_node(visit));
    }
}

#[lane]
impl<B: NarrowBackend> Registers<B> {
    pub fn new(backend: B, h: &[B::U64; 25], bytes_35_to_43: B::U64) -> Self {
        Self {
            a: [h[0] ^ h[4], h[1] ^ h[5]],
            b: backend.join_pair([h[2] ^ h[6], h[3] ^ h[7]]),
            e: backend.join_pair([h[8] ^ h[10], h[9] ^ h[11]]),
            math_registers: [h[12], h[13]],
            tweak: bytes_35_to_43 ^ h[24],
            address: h[0] ^ h[4],
        }
    }

    pub fn save_to_scratch(
        &self,
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        layout: ScratchLayout,
    ) {
        let pairs = [
            self.a,
            backend.split_pair(self.b),
            backend.split_pair(self.e),
            self.math_registers,
            [self.tweak, self.address],
        ];
        scratch.store::<10>(
            layout.region,
            backend.splat(layout.registers_offset()),
            array(|i| pairs[i / 2][i % 2]),
        );
    }

    fn load_from_scratch(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        layout: ScratchLayout,
    ) -> Self {
        let [a0, a1, b0, b1, e0, e1, q, s, tweak, address] =
            scratch.load(layout.region, backend.splat(layout.registers_offset()));
        Self {
            a: [a0, a1],
            b: backend.join_pair([b0, b1]),
            e: backend.join_pair([e0, e1]),
            math_registers: [q, s],
            tweak,
            address,
        }
    }

    /// Loads the other three 16-byte blocks of the 64-byte line that contains offset `j`.
    fn load_neighbours(
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        layout: ScratchLayout,
        j: B::U64,
    ) -> [B::Pair; 3] {
        array(|i| backend.join_pair(scratch.load(layout.region, j ^ (16 * (i as u64 + 1)))))
    }

    /// Stores the neighbouring blocks, rotated by one position and each with a register added.
    fn shuffle_neighbours(
        &self,
        backend: B,
        scratch: &mut impl Scratch<B::U64>,
        layout: ScratchLayout,
        j: B::U64,
        [x, y, z]: [B::Pair; 3],
    ) {
        let blocks = [z + self.e, x + self.b, y + backend.join_pair(self.a)];
        for i in 0..3 {
            scratch.store(layout.region, j ^ (16 * (i as u64 + 1)), backend.split_pair(blocks[i]));
        }
    }

    /// Runs variant 2's integer math. Returns the value to XOR into the multiplier.
    fn run_integer_math(&mut self, backend: B, c: [B::U64; 2]) -> B::U64 {
        let [q, s] = self.math_registers;
        let divisor = (c[0] + (s << 1)) & 0xffff_ffff | 0x8000_0001;
        let quotient = backend.divide(c[1], divisor);
        let next_q = (quotient & 0xffff_ffff)
            + ((c[1] - backend.widening_multiply(quotient, divisor)[0]) << 32);
        // The square root of 2⁶⁶ + 4n, which is decremented if its square is too large.
        let n = c[0] + next_q;
        let root = backend.sqrt_times_four((n >> 2) + (1 << 62));
        let too_large = ((n << 2) - backend.widening_multiply(root, root)[0]) >> 63;
        self.math_registers = [next_q, root - too_large - (1 << 33)];
        q ^ (s << 32)
    }

    /// Runs variant R's random math. Returns the value to XOR into the multiplier.
    fn run_random_math(&mut self, backend: B, program: impl RandomMathFn<B>) -> B::U64 {
        let ([r0, r1], [r2, r3]) =
            (backend.split(self.math_registers[0]), backend.split(self.math_registers[1]));
        let inputs = [
            self.a[0],
            self.a[1],
            backend.split_pair(self.b)[0],
            backend.split_pair(self.e)[0],
            backend.split_pair(self.e)[1],
        ];
        let r =
            array(|i| if i < 4 { [r0, r1, r2, r3][i] } else { backend.split(inputs[i - 4])[0] });
        let r = program(r);
        self.math_registers = [backend.join(r[0], r[1]), backend.join(r[2], r[3])];
        backend.join(r0 + r1, r2 + r3)
    }
}

/// Variant 1 flips bits 4 and 5 of byte 11 according to that byte's bits 0, 4 and 5.
#[lane]
fn tweak_byte<W: Word<Int = u64>>(high: W) -> W {
    // Each of the three bits is shifted to the position of bit 4.
    let (not_0, bit_4, bit_5) = (!high << 4, high, high >> 1);
    high ^ (((not_0 | bit_5) & (1 << 28)) + ((not_0 & bit_4 & (1 << 28)) << 1))
}

/// Runs the heavy variant's division step at offset `j`. Returns the next address.
#[lane]
fn run_signed_division<B: NarrowBackend>(
    backend: B,
    scratch: &mut impl Scratch<B::U64>,
    layout: ScratchLayout,
    j: B::U64,
) -> B::U64 {
    let [n, high] = scratch.load(layout.region, j);
    let v = ((high & 0xffff_ffff) ^ 0x8000_0000) - 0x8000_0000;
    let sign = |x: B::U64| backend.splat(0u64) - (x >> 63);
    let apply_sign = |x: B::U64, sign: B::U64| (x ^ sign) - sign;
    let u =
        apply_sign(backend.divide(apply_sign(n, sign(n)), apply_sign(v | 5, sign(v))), sign(n ^ v));
    scratch.store(layout.region, j, [n ^ u, high]);
    v ^ u
}

#[lane]
pub fn run_main_loop<B: NarrowBackend, const VARIANT: u8>(
    backend: B,
    scratch: &mut impl Scratch<B::U64>,
    parameters: CryptoNightParameters,
    routine: Option<Routine>,
    iteration_count: usize,
) {
    // A single loop with both the JIT call and the interpreter would spill registers.
    if const { VARIANT == VARIANT_R && B::SUPPORTS_ROUTINES }
        && let Some(routine) = routine
    {
        return run_iterations::<B, VARIANT>(backend, scratch, parameters, iteration_count, |r| {
            backend.call_routine(routine, r)
        });
    }
    let code = if const { VARIANT == VARIANT_R } {
        let program_hash = parameters.program_hash.expect("variant R requires `with_program_hash`");
        generate_program(program_hash, parameters.height)
    } else {
        Vec::new()
    };
    run_iterations::<B, VARIANT>(backend, scratch, parameters, iteration_count, |r| {
        interpret_program(backend, &code, r)
    });
}

#[lane]
fn run_iterations<B: NarrowBackend, const VARIANT: u8>(
    backend: B,
    scratch: &mut impl Scratch<B::U64>,
    parameters: CryptoNightParameters,
    iteration_count: usize,
    program: impl RandomMathFn<B>,
) {
    // Clearing the low bits here lets the compiler prove that every address is aligned.
    let (layout, mask) = (ScratchLayout::new(parameters), u64::from(parameters.address_mask & !15));
    let mut registers = Registers::load_from_scratch(backend, scratch, layout);
    backend.repeat(iteration_count, &mut registers, |_, r| {
        let j = r.address & mask;
        let mut c = backend
            .aes_round(backend.join_pair(scratch.load(layout.region, j)), backend.join_pair(r.a));
        if const { VARIANT == VARIANT_2 || VARIANT == VARIANT_R } {
            let [x, y, z] = Registers::load_neighbours(backend, scratch, layout, j);
            r.shuffle_neighbours(backend, scratch, layout, j, [x, y, z]);
            if const { VARIANT == VARIANT_R } {
                c = c ^ x ^ y ^ z;
            }
        }
        let [low, high] = backend.split_pair(r.b ^ c);
        scratch.store(
            layout.region,
            j,
            [low, if const { VARIANT == VARIANT_1 } { tweak_byte(high) } else { high }],
        );

        let [c_low, c_high] = backend.split_pair(c);
        let j = c_low & mask;
        let mut d: [_; 2] = scratch.load(layout.region, j);
        if const { VARIANT == VARIANT_2 } {
            d[0] ^= r.run_integer_math(backend, [c_low, c_high]);
        } else if const { VARIANT == VARIANT_R } {
            d[0] ^= r.run_random_math(backend, program);
        }
        let [product_low, product_high] = backend.widening_multiply(c_low, d[0]);
        let mut p = [product_high, product_low];
        if const { VARIANT == VARIANT_2 } {
            let [x, y, z] = Registers::load_neighbours(backend, scratch, layout, j);
            r.shuffle_neighbours(backend, scratch, layout, j, [x ^ backend.join_pair(p), y, z]);
            p = array(|i| backend.keep_in_integer_register(p[i] ^ backend.split_pair(y)[i]));
        } else if const { VARIANT == VARIANT_R } {
            let [x, y, z] = Registers::load_neighbours(backend, scratch, layout, j);
            r.shuffle_neighbours(backend, scratch, layout, j, [x, y, z]);
            c = c ^ x ^ y ^ z;
            r.a = [r.a[0] ^ r.math_registers[1], r.a[1] ^ r.math_registers[0]];
        }

        let sum: [_; 2] = array(|i| backend.keep_in_integer_register(r.a[i] + p[i]));
        scratch.store(
            layout.region,
            j,
            [sum[0], if const { VARIANT == VARIANT_1 } { sum[1] ^ r.tweak } else { sum[1] }],
        );
        r.a = array(|i| backend.keep_in_integer_register(sum[i] ^ d[i]));
        if const { VARIANT == VARIANT_2 || VARIANT == VARIANT_R } {
            r.e = r.b;
        }
        r.b = c;
        r.address = if const { VARIANT == VARIANT_HEAVY } {
            run_signed_division(backend, scratch, layout, r.a[0] & mask)
        } else {
            r.a[0]
        };
    });
    registers.save_to_scratch(backend, scratch, layout);
}

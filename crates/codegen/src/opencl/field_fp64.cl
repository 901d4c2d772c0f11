
/* An integer below 2^52 has the bits of a subnormal double. Sums of those are exact, run at full
   speed, and need no conversion. */
static inline ulong fp64_add(ulong a, ulong b) {
    ulong sum;
    asm("{ .reg .b64 a, b, sum; mov.b64 a, %1; mov.b64 b, %2; add.rn.f64 sum, a, b; mov.b64 %0, sum; }"
        : "=l"(sum) : "l"(a), "l"(b));
    return sum;
}

/* Returns a + 2 * b. */
static inline ulong fp64_add_doubled(ulong a, ulong b) {
    ulong sum;
    asm("{ .reg .b64 a, b, sum; mov.b64 a, %1; mov.b64 b, %2; fma.rn.f64 sum, b, 0d4000000000000000, a;"
        "mov.b64 %0, sum; }" : "=l"(sum) : "l"(a), "l"(b));
    return sum;
}

// Words and memory for a WGSL thread, which runs one lane.
alias W = u32;
alias K = u32;

fn SIGNED_SHIFT(a: W, count: W) -> W { return bitcast<u32>(bitcast<i32>(a) >> count); }
fn MULTIPLY_HIGH(a: W, b: W) -> W { return multiply_high(a, b); }

fn GET(offset: u32) -> W { return state[lane.base + offset * GROUP]; }
fn PUT(offset: u32, value: W) { state[lane.base + offset * GROUP] = value; }
fn KEEP(offset: u32, value: W) { PUT(offset, value); }
fn LOAD(base: u32, index: W) -> W { return GET(base + index); }
fn LOAD_ROM(base: u32, index: W) -> W { return rom[at(job.rom) + base + index]; }
fn LOAD_INPUT(index: W) -> W { return inputs[at(job.inputs) + index]; }

fn STORE(base: u32, flag: F, index: W, data: W, mask: W) {
    if (ANY(flag)) { PUT(base + index, (GET(base + index) & ~mask) | (data & mask)); }
}

// Long division with digits of 16 bits, and no loop. This gives one digit of (`top`, `next`) / `divisor`, whose highest
// bit is set. The first guess is at most 2 too large.
fn quotient_digit(top: u32, next: u32, divisor: u32) -> u32 {
    let guess = top / (divisor >> 16);
    let taken = guess * (divisor & 0xffff);
    let there = ((top - guess * (divisor >> 16)) << 16) | next;
    return guess - select(0u, 1u + u32(taken - there > divisor), taken > there);
}

// The high word of `a` is below the divisor, so the quotient fits.
fn divide_by_word(a: Long, divisor: u32) -> u32 {
    let shift = countLeadingZeros(divisor);
    let top = (a.y << shift) | ((a.x >> 1) >> (31 - shift));
    let rest = a.x << shift;
    let high = quotient_digit(top, rest >> 16, divisor << shift);
    let left = ((top << 16) | (rest >> 16)) - high * (divisor << shift);
    return (high << 16) | quotient_digit(left, rest & 0xffff, divisor << shift);
}

fn divide64(a_low: W, a_high: W, b_low: W, b_high: W, part: u32) -> W {
    let a = Long(a_low, a_high);
    let b = Long(b_low, b_high);
    var quotient: Long;
    if (b_high == 0) {
        quotient = Long(divide_by_word(Long(a_low, a_high % b_low), b_low), a_high / b_low);
    } else {
        // Dividing by the leading 32 bits gives the quotient or one more.
        let shift = countLeadingZeros(b_high);
        let leading = (b_high << shift) | ((b_low >> 1) >> (31 - shift));
        let near = divide_by_word(Long((a_low >> 1) | (a_high << 31), a_high >> 1), leading) >> (31 - shift);
        let least = max(near, 1u) - 1;
        quotient = Long(least + u32(!below(minus(a, times(Long(least, 0), b)), b)), 0);
    }
    let result = select(minus(a, times(quotient, b)), quotient, part < 2);
    return select(result.x, result.y, part % 2 == 1);
}

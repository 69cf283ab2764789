// Flags for a WGSL thread: words of all ones or all zeros, as in masks.inc.
alias F = u32;
const YES = 0xffffffffu;
const NO = 0u;

fn mask_of(holds: bool) -> F { return select(NO, YES, holds); }
fn BIT(word: W, bit: u32) -> F { return SIGNED_SHIFT(word << (31 - bit), 31); }

fn ANY(flag: F) -> bool { return flag != 0; }
fn NEEDED(flag: F) -> bool { return flag != 0; }
fn NOT(flag: F) -> F { return ~flag; }
fn XOR(a: F, b: F) -> F { return a ^ b; }
fn SPREAD(flag: F, value: W) -> W { return flag & value; }
fn SELECT(flag: F, a: W, b: W) -> W { return (a & flag) | (b & ~flag); }
fn SELECT_FLAG(flag: F, a: F, b: F) -> F { return SELECT(flag, a, b); }
fn EQUAL(a: W, b: W) -> F { return mask_of(a == b); }
fn EQUAL_SMALL(a: W, b: W) -> F { return mask_of(a == b); }
fn LESS(a: W, b: W) -> F { return mask_of(a < b); }
fn SIGNED_LESS(a: W, b: W) -> F { return mask_of(bitcast<i32>(a) < bitcast<i32>(b)); }
fn BIT_CLEAR(word: W, bit: u32, masked: W) -> F { return ~BIT(word, bit); }
fn PARITY(a: W) -> F { return BIT(countOneBits(a), 0); }
fn TO_FLAG(word: W) -> F { return 0u - word; }
fn KEEP_FLAG(offset: u32, bit: u32, flag: F) { PUT(offset, SELECT(1u << bit, flag, GET(offset))); }
fn TAKE_FLAG(offset: u32, bit: u32) -> F { return BIT(GET(offset), bit); }

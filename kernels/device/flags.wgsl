// Flags for a WGSL thread: plain truth values, which each vendor's compiler keeps where its hardware has them.
alias F = bool;
const YES = true;
const NO = false;

fn ANY(flag: F) -> bool { return flag; }
fn NEEDED(flag: F) -> bool { return flag; }
fn NOT(flag: F) -> F { return !flag; }
fn XOR(a: F, b: F) -> F { return a != b; }
fn SPREAD(flag: F, value: W) -> W { return select(0u, value, flag); }
fn SELECT(flag: F, a: W, b: W) -> W { return select(b, a, flag); }
fn SELECT_FLAG(flag: F, a: F, b: F) -> F { return select(b, a, flag); }
fn EQUAL(a: W, b: W) -> F { return a == b; }
fn EQUAL_SMALL(a: W, b: W) -> F { return a == b; }
fn LESS(a: W, b: W) -> F { return a < b; }
fn SIGNED_LESS(a: W, b: W) -> F { return bitcast<i32>(a) < bitcast<i32>(b); }
fn BIT_CLEAR(word: W, bit: u32, masked: W) -> F { return masked == 0; }
fn PARITY(a: W) -> F { return (countOneBits(a) & 1) != 0; }
fn TO_FLAG(word: W) -> F { return word != 0; }
fn KEEP_FLAG(offset: u32, bit: u32, flag: F) { PUT(offset, (GET(offset) & ~(1u << bit)) | (u32(flag) << bit)); }
fn TAKE_FLAG(offset: u32, bit: u32) -> F { return (GET(offset) & (1u << bit)) != 0; }

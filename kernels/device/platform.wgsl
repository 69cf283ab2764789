// What every WGSL kernel has: 64-bit arithmetic out of words, and its entry point.

// A 64-bit number or a pointer, low word first.
alias Long = vec2<u32>;

// Where a pointer leads, in the words of its buffer.
fn at(pointer: Long) -> u32 { return pointer.x >> 2; }
fn is_zero(a: Long) -> bool { return (a.x | a.y) == 0; }

fn multiply_high(a: u32, b: u32) -> u32 {
    let middle = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
    let other = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
    return (a >> 16) * (b >> 16) + (middle >> 16) + (other >> 16);
}

fn plus(a: Long, b: Long) -> Long { return Long(a.x + b.x, a.y + b.y + u32(a.x + b.x < b.x)); }
fn minus(a: Long, b: Long) -> Long { return Long(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }
fn times(a: Long, b: Long) -> Long { return Long(a.x * b.x, multiply_high(a.x, b.x) + a.x * b.y + a.y * b.x); }
fn below(a: Long, b: Long) -> bool { return select((a.y < b.y), (a.x < b.x), a.y == b.y); }

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) block: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    run_block(job.first_block + block.x, thread);
    // If the driver has begun to cut this thread's loops short, it cuts this one too, and the host refuses the results.
    var turns = 0u;
    while (turns < job.two) { turns++; }
    if (turns != job.two) { atomicStore(&alarm[0], 1u); }
}

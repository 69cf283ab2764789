// Picks the builtin to run.
namespace replay::machine {

/// As an instance starts, on the host. The text holds its plusargs, each with a zero after it.
MACHINE void start_library(Machine& m) { clear_text(m); }

MACHINE_RARE Outcome run_builtin(Machine& m, const Call& call) {
    if (call.builtin != Builtin::put_text) return fail(m, Fault::damaged), Outcome::done;
    if (!has_room(m, call[0].words())) return Outcome::paused;
    for (u32 bit = call[0].width / 8 * 8; bit > 0; bit -= 8) put(m, char(call[0].bits(bit - 8)));
    return Outcome::done;
}

} // namespace replay::machine

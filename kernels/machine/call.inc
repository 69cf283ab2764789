// What a builtin is given.
namespace replay::machine {

/// How an instruction has ended. One that pauses is run again, so it must not have changed anything that matters.
enum class Outcome : u32 { done, paused };

/// Bytecode may give a builtin any operands, so each is as wide as it says, and one that is missing has no bits.
struct Call {
    Builtin builtin;
    Value result;
    u32* frame;
    const Operand* operands;
    u32 count;

    MACHINE Value operator[](u32 index) const {
        return index < count ? Value{frame + u64(operands[index].at) * stride, operands[index].width} : Value{frame, 0};
    }
    MACHINE Outcome give(u64 number) const { return result.set(number), Outcome::done; }
};

/// For a builtin that needs files. The engine has the host run it, and the rest of that call of the machine.
MACHINE Outcome pause_for_host(Machine& m) {
    m.own(word::request) |= needs_host;
    return Outcome::paused;
}

} // namespace replay::machine

#pragma once

#include "design/machine/bytecode.hpp"

namespace replay::machine {

class Platform;

/// The lane that waits for host code.
struct Caller {
    const u32* image;
    Platform* platform;
    u64 now; ///< In ticks.
    u32 pc;
    bool may_throw; ///< No exception passes through generated code.
};

/// Host code that is there to be called, in place of its log. See host_calls.inc.
class LiveHost {
public:
    /// The position in the stream at which the log ends.
    u64 first = 0;

    virtual void send(const u32* words, u32 count) = 0;
    /// So many words from that position, which the host makes now if they are not there yet. Null if it has failed and
    /// may not throw.
    virtual const u32* reply(u64 position, u32 count, const Caller& caller) = 0;

protected:
    ~LiveHost() = default;
};

} // namespace replay::machine

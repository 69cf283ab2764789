#pragma once

#include <string>
#include <string_view>

namespace replay {

/// Hears how long work goes, on the thread that asked for it. This base ignores it all.
class Observer {
public:
    virtual ~Observer() = default;

    virtual void note(const std::string& /*line*/) {}
    virtual void warn(const std::string& /*line*/) {}
    /// What "auto" has become, each time that an engine is needed.
    virtual void chose_backend(const std::string& /*backend*/) {}
    /// `done` and `total` count instance-cycles. A new `task` starts a new count.
    virtual void progress(std::string_view /*task*/, double /*done*/, double /*total*/) {}
    /// What a design prints as a Simulator steps. It must not throw.
    virtual void output(std::string_view /*bytes*/) {}
    /// The same for what it writes to standard error.
    virtual void error_output(std::string_view /*bytes*/) {}
    /// Once true, a simulation returns at the next cycle that all instances can reach, and other work throws.
    virtual bool wants_stop() const { return false; }
};

} // namespace replay

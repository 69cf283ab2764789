#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace replay {

/// Hears how long work goes. This base ignores it all.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void note(const std::string& /*line*/) {}
    /// What "auto" has become, each time that an engine is needed.
    virtual void chose_backend(const std::string& /*backend*/) {}
    /// `done` and `total` count instance-cycles. A new `task` starts a new count.
    virtual void progress(std::string_view /*task*/, double /*done*/, double /*total*/) {}
};

} // namespace replay

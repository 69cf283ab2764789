#pragma once

#include <functional>
#include <ucontext.h>

namespace replay::dpi {

/// A stack of its own for an import, which can then wait there while the design runs an export.
class Fiber {
public:
    /// It runs `work` again and again, each time until that returns or suspends. `work` must not throw.
    explicit Fiber(std::function<void()> work);
    ~Fiber();
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

    void resume();
    /// From within.
    void suspend() { swapcontext(&own_, &caller_); }

private:
    std::function<void()> work_;
    void* stack_;
    ucontext_t own_{};
    ucontext_t caller_{};
};

} // namespace replay::dpi

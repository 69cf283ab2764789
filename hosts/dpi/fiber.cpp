#include "hosts/dpi/fiber.hpp"

#include "support/error.hpp"

#include <sys/mman.h>

namespace replay::dpi {
namespace {

constexpr std::size_t stack_bytes = 8 << 20;
constexpr std::size_t guard_bytes = 64 << 10;

/// makecontext() passes no pointer.
thread_local Fiber* entered = nullptr;

} // namespace

Fiber::Fiber(std::function<void()> work)
    : work_(std::move(work)), stack_(mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
    if (stack_ == MAP_FAILED) throw Error("too many DPI imports wait at once: there is no memory for another stack");
    mprotect(stack_, guard_bytes, PROT_NONE);
    getcontext(&own_);
    own_.uc_stack = {.ss_sp = stack_, .ss_size = stack_bytes};
    makecontext(
        &own_,
        [] {
            for (Fiber& self = *entered;; self.suspend()) self.work_();
        },
        0);
}

Fiber::~Fiber() { munmap(stack_, stack_bytes); }

void Fiber::resume() {
    entered = this;
    swapcontext(&caller_, &own_);
}

} // namespace replay::dpi

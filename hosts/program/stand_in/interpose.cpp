#include "hosts/program/stand_in/interpose.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

namespace replay::program {
namespace {

thread_local bool is_inside = false;
thread_local bool keeps_stack = false;
thread_local std::uint32_t own_name = 0;
thread_local std::uint32_t children = 0;

Agent* the_agent = nullptr; // It is never destroyed, since programs call the driver from their own destructors.
bool is_forked = false;

using Dlsym = void* (*)(void*, const char*);

Dlsym next_dlsym() {
    static const auto next = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
    return next;
}

struct ThreadStart {
    void* (*function)(void*);
    void* argument;
    std::uint32_t name;
};

} // namespace

void* real_dlsym(void* library, const char* symbol) { return next_dlsym()(library, symbol); }

int not_supported() { return 801; } // Both vendors' number.

Agent& agent() { return *the_agent; }
std::uint32_t thread_name() { return own_name; }
void keep_stack() { keeps_stack = true; }
void become_stand_in_thread() { is_inside = true; }

Interception::Interception(Vendor& vendor) {
    if (is_inside || is_forked || Link::get() == nullptr) return;
    static Vendor* const first = [&] {
        the_agent = new Agent(vendor, *Link::get());
        device_output::divert(); // A driver may keep the stream from its start.
        pthread_atfork(nullptr, nullptr, [] {
            if (Link::get()->channel().owner == getppid()) is_forked = true;
        });
        return &vendor;
    }();
    is_inside = is_active_ = first == &vendor;
}

/// The less there is of the program's own stale bytes, the more often its structs repeat.
Interception::~Interception() {
    if (!is_active_) return;
    is_inside = false;
    if (std::exchange(keeps_stack, false)) return;
    Stack stack; // NOLINT(cppcoreguidelines-pro-type-member-init)
    explicit_bzero(stack.data(), stack.size());
}

void fail(const std::exception& error) { Link::get()->end(Kind::failure, error.what()); }

} // namespace replay::program

using namespace replay::program;

/// Either the result of `dlsym`, or the function that is to give it.
struct Lookup {
    void* result;
    void* forward;
};

extern "C" [[gnu::used]] Lookup replay_look_up(void* library, const char* symbol) {
    const std::string_view name = symbol;
    const bool is_cuda = name.starts_with("cu");
    if (library != RTLD_NEXT && (is_cuda || name.starts_with("hip") || name.starts_with("__hip"))) {
        const std::span<const Hooked> all = is_cuda ? cuda::hooked() : hip::hooked();
        if (const auto found = std::ranges::find(all, name, &Hooked::symbol); found != all.end()) {
            void* real = real_dlsym(library, symbol);
            if (real == found->hook) real = real_dlsym(RTLD_NEXT, symbol);
            return {real == nullptr || is_inside ? real : found->hook, nullptr};
        }
    }
    return {nullptr, reinterpret_cast<void*>(next_dlsym())};
}

// The real `dlsym` looks at its return address to know who asks, so it must be jumped to.
asm(R"(
    .text
    .globl dlsym
    .type dlsym, @function
dlsym:
    endbr64
    push %rdi
    push %rsi
    push %rsi
    call replay_look_up
    pop %rsi
    pop %rsi
    pop %rdi
    test %rdx, %rdx
    jz 1f
    jmp *%rdx
1:  ret
    .size dlsym, . - dlsym
)");

extern "C" [[gnu::visibility("default")]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                                             void* (*function)(void*), void* argument) noexcept {
    static const auto real = reinterpret_cast<decltype(&pthread_create)>(real_dlsym(RTLD_NEXT, "pthread_create"));
    const auto begin = [](void* given) {
        const ThreadStart start = *static_cast<ThreadStart*>(given);
        delete static_cast<ThreadStart*>(given);
        own_name = start.name;
        return start.function(start.argument);
    };
    // The threads that the driver starts within our calls are not the same while skipping.
    const auto name = is_inside ? 0 : static_cast<std::uint32_t>(digest_of(raw(++children), own_name));
    auto* start = new ThreadStart{function, argument, name};
    const int result = real(thread, attributes, begin, start);
    if (result != 0) delete start;
    return result;
}

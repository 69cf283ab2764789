#include "frontend/verilog/prepare/crashes.hpp"

#include "support/error.hpp"

#include <array>
#include <csignal>
#include <iostream>
#include <unistd.h>

namespace replay {

void end_with_fault(process::Diagnostics& diagnostics, std::string_view what) {
    if (!diagnostics.has_errors())
        diagnostics.error(diagnostics.at,
                          std::format("the compiler {}{}; please report that, and meanwhile write it in another way",
                                      what, diagnostics.at.line == 0 ? " while it read the sources" : " here"));
    try {
        diagnostics.check();
    } catch (const Error& error) {
        std::cerr << error.what() << '\n';
    }
    _exit(2);
}

void report_crashes_to(process::Diagnostics& diagnostics) {
    static process::Diagnostics* told = nullptr;
    static std::array<char, 1U << 18> memory;
    told = &diagnostics;
    const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
    action.sa_handler = [](int /*signal*/) {
        // The report allocates, which is unsafe here. At worst it hangs, until this ends it.
        alarm(10);
        end_with_fault(*told, "crashed");
    };
    for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) sigaction(number, &action, nullptr);
}

} // namespace replay

#pragma once

#include <csignal>
#include <span>

namespace replay {

/// Only where a signal has the handler `expected`, since one that the program has set is its own business.
inline void swap_handlers(std::span<const int> signals, void (*expected)(int), void (*wanted)(int)) {
    for (const int signal : signals) {
        struct sigaction action{};
        sigaction(signal, nullptr, &action);
        if (action.sa_handler != expected) continue;
        action.sa_handler = wanted;
        action.sa_flags = SA_RESTART;
        sigaction(signal, &action, nullptr);
    }
}

} // namespace replay

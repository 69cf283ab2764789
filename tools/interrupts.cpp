#include "tools/interrupts.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace replay {
namespace {

std::atomic<bool> was_interrupted = false;

} // namespace

void catch_interrupts() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction action{};
        sigaction(signal, nullptr, &action);
        if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue; // Under nohup.
        action.sa_handler = [](int) { was_interrupted = true; };
        action.sa_flags = SA_RESTART;
        sigaction(signal, &action, nullptr);
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
}

bool interrupted() { return was_interrupted; }

} // namespace replay

#include "tools/interrupts.hpp"

#include "support/error.hpp"
#include "tools/console.hpp"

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

Interruptible::Interruptible(std::string outcome) : outcome_(std::move(outcome)) { catch_interrupts(); }

void Interruptible::chose_backend(const std::string& backend) { console().chose_backend(backend); }

void Interruptible::progress(std::string_view task, double done, double total) {
    if (interrupted()) throw Error("interrupted; {}", outcome_);
    console().progress(task, done, total);
}

} // namespace replay

#include "hosts/harness/guarded_pages.hpp"

#include "support/error.hpp"

#include <csignal>
#include <mutex>
#include <sys/mman.h>
#include <vector>

namespace replay {
namespace {

std::mutex guarded_mutex;
std::vector<GuardedPages*> guarded;
struct sigaction earlier_action{};

} // namespace

GuardedPages::GuardedPages(std::size_t bytes, std::function<void(std::size_t)> on_fault)
    : on_fault_(std::move(on_fault)) {
    void* const start =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw Error("there is no room for a copy of an array of {} MiB", bytes >> 20);
    bytes_ = {static_cast<std::byte*>(start), bytes};
    const std::scoped_lock lock(guarded_mutex);
    if (on_fault_) guarded.push_back(this);
}

GuardedPages::~GuardedPages() {
    const std::scoped_lock lock(guarded_mutex);
    std::erase(guarded, this);
    munmap(bytes_.data(), bytes_.size());
}

void GuardedPages::open(std::size_t offset, std::size_t size) {
    if (mprotect(data() + offset, size, PROT_READ | PROT_WRITE) != 0) throw Error("cannot open the copy of an array");
}

void GuardedPages::close() {
    catch_faults();
    if (mprotect(data(), bytes_.size(), PROT_NONE) != 0) throw Error("cannot guard the copy of an array");
}

/// The harness may have installed a handler of its own since the last call. It then gets the other faults.
void GuardedPages::catch_faults() {
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
        std::unique_lock lock(guarded_mutex);
        for (GuardedPages* pages : guarded) {
            const std::size_t offset =
                reinterpret_cast<std::uintptr_t>(info->si_addr) - reinterpret_cast<std::uintptr_t>(pages->data());
            if (offset >= pages->bytes_.size()) continue;
            lock.unlock();
            return pages->on_fault_(offset);
        }
        sigaction(signal, &earlier_action, nullptr); // A fault comes again by itself.
        if (info->si_code <= 0) std::raise(signal);
    };
    struct sigaction found{};
    sigaction(SIGSEGV, &action, &found);
    if (found.sa_sigaction != action.sa_sigaction) earlier_action = found;
}

} // namespace replay

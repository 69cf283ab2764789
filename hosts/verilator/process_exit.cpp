#include "hosts/verilator/process_exit.hpp"

#include "hosts/dpi/dpi_code.hpp"

#include <cstdlib>
#include <mutex>

namespace replay::verilator {
namespace {

std::mutex exit_mutex;
std::vector<std::pair<const void*, std::function<void()>>> exit_work;
std::optional<int> postponed_status;

void do_exit_work() {
    std::unique_lock lock(exit_mutex);
    const auto all = std::exchange(exit_work, {});
    lock.unlock();
    for (auto each = all.rbegin(); each != all.rend(); ++each) each->second();
}

void on_process_exit(int status, void* /*data*/) {
    if (dpi::DpiCode::running_import() != nullptr) {
        postponed_status = status;
        dpi::DpiCode::current()->exit(status);
    }
    do_exit_work();
}

} // namespace

void at_exit(const void* owner, std::function<void()> work) {
    [[maybe_unused]] static const int once = on_exit(on_process_exit, nullptr);
    const std::scoped_lock lock(exit_mutex);
    exit_work.emplace_back(owner, std::move(work));
}

void not_at_exit(const void* owner) {
    const std::scoped_lock lock(exit_mutex);
    std::erase_if(exit_work, [&](const auto& each) { return each.first == owner; });
}

bool exit_is_under_way() { return postponed_status.has_value(); }

void go_on_with_exit() {
    if (!postponed_status) return;
    const int status = *std::exchange(postponed_status, std::nullopt);
    do_exit_work();
    std::exit(status);
}

} // namespace replay::verilator

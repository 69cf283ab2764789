#include "runtime/cpu/native/crew.hpp"

#include <chrono>
#include <tuple>
#include <unistd.h>
#include <vector>

namespace replay {

class Crew::Threads {
public:
    ~Threads() { begin(nullptr); }

    bool is_of_this_process() const { return process_ == getpid(); }
    void add(std::uint32_t number) {
        threads_.emplace_back([this, number] { serve(number); });
    }

    void run(const std::function<void(std::uint32_t)>& work) {
        busy_ = threads_.size();
        begin(&work);
        work(0);
        spin_until([&] { return busy_ == 0; });
    }

private:
    void begin(const std::function<void(std::uint32_t)>* work) {
        work_ = work;
        ++batch_;
        batch_.notify_all();
    }

    void serve(std::uint32_t number) {
        using Clock = std::chrono::steady_clock;
        constexpr std::chrono::milliseconds checkpoint_pause{5};
        for (std::uint32_t done = 0; true; ++done, --busy_) {
            const Clock::time_point end = Clock::now() + checkpoint_pause;
            spin_until([&] { return batch_ != done || Clock::now() > end; });
            batch_.wait(done);
            if (work_ == nullptr) return;
            (*work_)(number);
        }
    }

    pid_t process_ = getpid();
    const std::function<void(std::uint32_t)>* work_ = nullptr;
    std::atomic<std::uint32_t> batch_ = 0;
    std::atomic<std::size_t> busy_ = 0;
    std::vector<std::jthread> threads_;
};

Crew::Crew(std::uint32_t size) : size_(size) {}
Crew::~Crew() { forget_if_forked(); }

/// A child has none of the threads, and must not wait for them.
void Crew::forget_if_forked() {
    if (threads_ && !threads_->is_of_this_process()) std::ignore = threads_.release();
}

bool Crew::run(const std::function<void(std::uint32_t)>& work) {
    forget_if_forked();
    try {
        if (!threads_) {
            threads_ = std::make_unique<Threads>();
            for (std::uint32_t number = 1; number < size_; ++number) threads_->add(number);
        }
    } catch (const std::exception&) {
        threads_.reset();
        return false;
    }
    threads_->run(work);
    return true;
}

} // namespace replay

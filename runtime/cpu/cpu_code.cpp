#include "runtime/cpu/cpu_code.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace replay {
namespace {

// These are multiples of what a retuning costs. A long run spends a hundredth of one core on them.
constexpr double first_period = 8;
constexpr double longest_period = 100;
constexpr double turn = 0.02;

constexpr std::uint32_t trial_turns = 16;

} // namespace

CpuCode::CpuCode(const kernels::Kernel& kernel, HostCompiler compiler, Retuning retuning)
    : compiler_(std::move(compiler)), retuning_(kernel.follows_activity ? std::move(retuning) : Retuning()),
      lane_words_(kernel.lane_words), libraries_{SharedLibrary::from_bytes(compiler_.build(kernel))},
      batch_((*libraries_[0])["replay_batch"]), period_(first_period * retuning_.seconds), until_next_(period_) {}

bool CpuCode::count(std::uint64_t cycles, double seconds, const std::function<std::vector<Word>()>& image) {
    if (!retuning_.make || cycles == 0) return false;
    Batch* const before = batch_;
    until_next_ -= seconds;
    if (libraries_[1]) {
        efforts_[turns_ % 2].seconds += seconds;
        efforts_[turns_ % 2].cycles += static_cast<double>(cycles);
        if (until_next_ <= 0) end_turn();
    } else if (making_) {
        end_retuning();
    } else if (until_next_ <= 0) {
        try {
            start_retuning(image());
        } catch (const std::exception&) {
            until_next_ = longest_period * retuning_.seconds; // No memory or thread to spare.
        }
    }
    return batch_ != before;
}

void CpuCode::start_retuning(std::vector<Word> image) {
    made_ = std::make_shared<std::string>();
    making_.emplace(
        [made = made_, make = retuning_.make, compiler = compiler_, room = lane_words_, image = std::move(image)] {
            const kernels::Kernel kernel = make(image);
            if (kernel.lane_words > room) throw Error("the retuned code needs more scratch than the lanes have");
            *made = compiler.compile(kernel);
        });
}

void CpuCode::end_retuning() {
    try {
        if (!making_->wait_for({})) return;
        libraries_[1] = SharedLibrary::from_bytes(*made_);
    } catch (const std::exception&) {
        // A full disk or a compiler that has gone must not end a run which needs neither.
        until_next_ = longest_period * retuning_.seconds;
    }
    making_.reset();
}

void CpuCode::end_turn() {
    until_next_ = turn * retuning_.seconds;
    if (++turns_ == trial_turns) end_trial();
    batch_ = (*libraries_[turns_ % 2])["replay_batch"];
}

void CpuCode::end_trial() {
    if (efforts_[1].seconds * efforts_[0].cycles < efforts_[0].seconds * efforts_[1].cycles)
        std::swap(libraries_[0], libraries_[1]);
    libraries_[1].reset();
    efforts_ = {};
    turns_ = 0;
    until_next_ = period_ = std::min(3 * period_, longest_period * retuning_.seconds);
}

} // namespace replay

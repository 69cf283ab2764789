#include "runtime/cpu/cpu_code.hpp"

#include "runtime/cpu/native/native_lane.hpp"
#include "runtime/shared_library.hpp"
#include "support/background.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace replay {
namespace {

class CompiledCode final : public CpuCode {
public:
    CompiledCode(const kernels::Kernel& kernel, const HostCompiler& compiler)
        : description_(compiler.description()), units_(kernel.units.size()),
          library_(SharedLibrary::from_bytes(compiler.build(kernel))), batch_(library_["replay_batch"]) {}

    std::string description() const override { return description_; }
    std::uint64_t size() const override { return units_; }
    void run(const kernels::HostLaunch& job, std::uint32_t first_lane) const override {
        batch_(&job.launch, first_lane);
    }

private:
    std::string description_;
    std::size_t units_;
    SharedLibrary library_;
    void (*batch_)(const kernels::Launch*, std::uint32_t);
};

// These are multiples of what it took to make the code. A long run spends a hundredth of one core on retuning.
constexpr double untuned_period = 1;
constexpr double guessed_period = 0.3;
constexpr double teamless_period = 0.25; ///< If the code would gain from a team, there are cores to make one.
constexpr double first_period = 16;
constexpr double longest_period = 100;
constexpr double turn = 0.01;

constexpr std::uint32_t trial_turns = 12;
/// A trial ends sooner if one side is this much faster.
constexpr double clear_lead = 1.3;
/// Lanes from so many moments, in the later part of a period, show more of a workload than one would.
constexpr std::size_t most_moments = 8;
constexpr std::size_t most_moment_words = 64 << 20;

/// A cycle needs so many seconds for a team, and so many for each partition, to outweigh the posts between threads.
constexpr double team_seconds = 6e-6;
constexpr double partition_seconds = 2e-6;

/// On a larger machine, one core is left for checkpoints and tuning. A team waits for any thread that loses its core.
unsigned threads_for(unsigned cores) { return std::min(cores > 4 ? cores - 1 : cores, most_partitions); }

class NativeCode final : public CpuCode {
public:
    NativeCode(const kernels::Kernel& kernel, Retuning retuning, unsigned cores)
        : retuning_(std::move(retuning)), threads_(threads_for(cores)), lane_words_(kernel.lane_words),
          bytes_(kernel.native->bytes.size()), versions_{ready(kernel)} {
        wait(shape().is_tuned ? first_period : retuning_.has_guessed ? guessed_period : untuned_period);
    }

    std::string description() const override { return "x86-64 code of replay's own"; }
    std::uint64_t size() const override { return 1 + (bytes_ >> 17); }
    void run(const kernels::HostLaunch& job, std::uint32_t lane) const override {
        versions_[turns_ % 2]->run(job, lane);
    }

    std::unique_ptr<DirectLane> direct_lane(const kernels::HostLaunch& job) const override {
        return versions_[turns_ % 2]->direct_lane(job);
    }

    Word count(std::uint64_t cycles, double seconds, const std::function<std::vector<Word>()>& lane) override {
        if (!retuning_.make || cycles == 0) return 0;
        const NativeLane* const before = versions_[turns_ % 2].get();
        const Word used = before->shape().scratch_end;
        until_next_ -= seconds;
        since_.seconds += seconds;
        since_.cycles += static_cast<double>(cycles);
        try {
            if (versions_[1])
                count_turn(static_cast<double>(cycles), seconds);
            else if (making_)
                end_retuning();
            else
                gather(lane);
        } catch (const std::exception&) {
            // A lack of memory or of threads must not end a run which needs no more.
            moments_.clear();
            making_.reset();
            wait(longest_period);
        }
        return versions_[turns_ % 2].get() == before ? 0 : used;
    }

private:
    struct Effort {
        double seconds = 0;
        double cycles = 0;
    };

    const kernels::Native::Shape& shape() const { return versions_[0]->shape(); }
    std::unique_ptr<NativeLane> ready(const kernels::Kernel& kernel) const {
        return std::make_unique<NativeLane>(*kernel.native, threads_,
                                            threads_ > 1 ? std::make_unique<Pace>() : nullptr);
    }
    void wait(double period) {
        until_next_ = (period_ = period) * shape().seconds;
        since_ = {};
    }

    kernels::TeamOrder wanted_team() const {
        const Pace* const pace = versions_[0]->pace();
        const double alone = pace != nullptr ? pace->seconds_alone() : since_.seconds / since_.cycles;
        const auto partitions = static_cast<std::uint32_t>(std::min<double>(alone / partition_seconds, threads_));
        return {.partitions = partitions > 1 && alone > team_seconds ? partitions : 0,
                .workers = pace != nullptr ? 1 : threads_ - 1};
    }

    void gather(const std::function<std::vector<Word>()>& lane) {
        // The cache may have had code from a run on one core.
        if ((period_ == first_period || period_ == untuned_period) && versions_[0]->pace() == nullptr &&
            since_.seconds > turn * shape().seconds && wanted_team().partitions != 0) {
            moments_.clear();
            wait(teamless_period);
        }
        const double step = 0.75 * period_ * shape().seconds / most_moments;
        if (until_next_ > step * static_cast<double>(most_moments - 1 - moments_.size())) return;
        moments_.push_back(lane());
        if (until_next_ > 0 && (moments_.size() + 1) * moments_.back().size() <= most_moment_words) return;
        made_ = std::make_shared<kernels::Kernel>();
        making_.emplace([made = made_, make = retuning_.make, lanes = std::exchange(moments_, {}),
                         team = wanted_team()]() mutable { *made = make(std::move(lanes), team); });
    }

    void end_retuning() {
        if (!making_->wait_for({})) return;
        making_.reset();
        if (made_->lane_words > lane_words_) {
            // Its partitions repeat so much logic that their scratch does not fit.
            threads_ = 1;
            return wait(untuned_period);
        }
        versions_[1] = ready(*made_);
        if (!shape().is_tuned) end_trial(true);
    }

    void count_turn(double cycles, double seconds) {
        efforts_[turns_ % 2].seconds += seconds;
        efforts_[turns_ % 2].cycles += cycles;
        if (until_next_ > 0) return;
        until_next_ = turn * shape().seconds;
        if (++turns_ % 2 != 0) return;
        const double gain = efforts_[0].seconds * efforts_[1].cycles / (efforts_[1].seconds * efforts_[0].cycles);
        if (turns_ == trial_turns || (turns_ > 2 && std::max(gain, 1 / gain) > clear_lead)) end_trial(gain > 1);
    }

    void end_trial(bool is_better) {
        if (is_better) std::swap(versions_[0], versions_[1]);
        versions_[1].reset();
        efforts_ = {};
        turns_ = 0;
        wait(std::min(5 * std::max(period_, untuned_period), longest_period));
        const std::shared_ptr<kernels::Kernel> made = std::exchange(made_, nullptr);
        if (is_better && retuning_.keep) retuning_.keep(*made);
    }

    Retuning retuning_;
    unsigned threads_;
    Word lane_words_;
    std::size_t bytes_;
    std::array<std::unique_ptr<NativeLane>, 2> versions_; ///< The second, if there is one, is on trial.
    std::array<Effort, 2> efforts_;
    Effort since_; ///< The period began.
    std::uint32_t turns_ = 0;
    double period_ = 0;
    double until_next_ = 0; ///< Seconds of running until the next retuning, or the end of a turn.
    std::vector<std::vector<Word>> moments_;
    std::shared_ptr<kernels::Kernel> made_;
    std::optional<Background> making_;
};

} // namespace

std::unique_ptr<CpuCode> load_compiled_code(const kernels::Kernel& kernel, const HostCompiler& compiler) {
    return std::make_unique<CompiledCode>(kernel, compiler);
}

std::unique_ptr<CpuCode> load_native_code(const kernels::Kernel& kernel, Retuning retuning, unsigned cores) {
    return std::make_unique<NativeCode>(kernel, std::move(retuning), cores);
}

} // namespace replay

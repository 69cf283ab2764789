#include "models/kernel/kernel_stepping.hpp"

#include "models/kernel/executor.hpp"
#include "models/kernel/images.hpp"

#include <algorithm>

namespace replay::kernel_model {
namespace {

class KernelStepper final : public Stepper {
public:
    KernelStepper(const Description& description, const Layout& layout, const Stepping::Start& start)
        : layout_(layout), start_(start), moment_(Workbench::Moment::of(start.image)),
          bench_(description, open_device(start.backend)), beginning_(bench_),
          has_pointers_(bench_.holds_addresses(start.image, fixed_base)) {
        const Recipe& recipe = bench_.recipe();
        for (std::size_t number = 0; number < recipe.steps.size(); ++number) {
            const Step& step = recipe.steps[number];
            if ((number < recipe.init_steps) != start.from_nothing.has_value() || moment_.cycle.value % step.every != 0)
                continue;
            steps_.push_back(number);
            launches_.push_back({step.name, step.place});
        }
        for (const kernel_model::Region& region : bench_.outline().regions) {
            const auto moves_it = [&](const Step& step) {
                return step.kind >= Step::Kind::copy && std::ranges::count(step.regions, regions_.size()) > 0;
            };
            regions_.push_back({.array = region.array,
                                .is_scratch = region.scratch,
                                .holds_state = !region.scratch || std::ranges::any_of(recipe.steps, moves_it),
                                .poison = poison_of(region.array)});
        }
    }

    std::span<const Launch> launches() const override { return launches_; }
    std::span<const Region> regions() const override { return regions_; }

    SourceLine kernel_source(std::size_t launch) const override {
        const DeviceCode code = device_code(bench_.recipe().source, Platform::cuda, {});
        const std::string stem = step(launch).kernel.substr(0, step(launch).kernel.find('<'));
        const auto found = code.kernels.find(stem.substr(stem.rfind(':') + 1));
        return found == code.kernels.end() ? SourceLine() : found->second;
    }

    std::uint64_t tries() const override {
        constexpr std::uint64_t words_to_try = 1 << 26;
        // The CPU keeps to one order, so little but a clock could change its result.
        return bench_.is_host() ? 2 : std::clamp<std::uint64_t>(words_to_try / bench_.outline().cycle_words, 4, 64);
    }

    void begin(const std::set<std::uint32_t>& poisoned) override {
        const Arena::Hold hold = bench_.arena().occupy();
        start_.from_nothing ? beginning_.apply(moment_, *start_.from_nothing) : bench_.load(layout_, start_.image);
        for (const std::uint32_t region : poisoned) bench_.poison(region);
    }

    void run(std::size_t launch, std::set<std::string>& touched) override {
        const auto touch = [&](std::uint64_t region) { touched.insert(regions_[region].array.name); };
        for (const std::uint32_t region : step(launch).regions) touch(region);
        // A pointer in a region may lead to any other.
        for (std::uint32_t region = 0; region < regions_.size() && follows_pointers(launch); ++region) touch(region);
        for (std::uint32_t region = 0; region < bench_.recipe().storage.size(); ++region) {
            if (!bench_.recipe().storage[region].variable.empty()) touch(region);
        }
        for (const Constant& constant : bench_.recipe().constants)
            for_each_leaf(constant.value, [&](const Argument& leaf) {
                leaf.kind == Argument::Kind::region ? touch(leaf.whole) : void();
            });
        const Arena::Hold hold = bench_.arena().occupy();
        bench_.run(steps_[launch], moment_);
    }

    WordBuffer read(std::uint32_t region) override {
        const Arena::Hold hold = bench_.arena().keep_still();
        WordBuffer words = bench_.read(region);
        has_pointers_ = has_pointers_ || bench_.holds_addresses(words, fixed_base);
        return words;
    }

private:
    bool follows_pointers(std::size_t launch) const { return step(launch).kind == Step::Kind::kernel && has_pointers_; }
    const Step& step(std::size_t launch) const { return bench_.recipe().steps[steps_[launch]]; }

    const Layout& layout_;
    Stepping::Start start_;
    Workbench::Moment moment_;
    Workbench bench_;
    Beginning beginning_;
    bool has_pointers_;              ///< Whether any region has been seen to hold one.
    std::vector<std::size_t> steps_; ///< Of the recipe, for each launch.
    std::vector<Launch> launches_;
    std::vector<Region> regions_;
};

} // namespace

std::unique_ptr<Stepper> KernelStepping::open(const Start& start) const {
    return std::make_unique<KernelStepper>(runnable(description_), layout_, start);
}

} // namespace replay::kernel_model

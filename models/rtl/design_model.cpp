#include "models/rtl/design_model.hpp"

#include "design/file/design_file.hpp"
#include "design/netlist/reserved_names.hpp"
#include "design/netlist/ring_text.hpp"
#include "models/rtl/adopted_images.hpp"
#include "models/rtl/design_backends.hpp"
#include "models/rtl/design_probe.hpp"
#include "models/rtl/design_sampling.hpp"
#include "models/rtl/design_watch.hpp"
#include "models/rtl/explain/design_explainer.hpp"
#include "models/rtl/initial_images.hpp"
#include "runtime/interp/interpreter.hpp"
#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <mutex>

namespace replay {
namespace {

class DesignRingText final : public RingText {
public:
    explicit DesignRingText(const Netlist& netlist) : netlist_(netlist) {}

    std::uint32_t ring_of(const RingEntry& entry) const override {
        if (entry.site < netlist_.emits.size()) {
            const Emit& emit = netlist_.emits[entry.site];
            if (entry.payload.size() == (emit.payload ? words_for(netlist_.width(*emit.payload)) : 0)) return emit.ring;
        }
        throw Error("a ring entry of cycle {} does not fit the design", entry.cycle.value);
    }
    bool printed(std::uint32_t ring) const override { return netlist_.rings[ring].printed; }
    std::string heading(std::uint32_t ring) const override { return ring_heading(netlist_, ring); }
    std::string text(const RingEntry& entry) const override { return entry_text(netlist_, entry); }
    std::string json(const RingEntry& entry) const override { return entry_json(netlist_, entry); }
    std::string warning(const RingEntry& entry) const override { return entry_warning(netlist_, entry); }

private:
    const Netlist& netlist_;
};

EndReport explain_loop(const Netlist& netlist, std::uint32_t reg) {
    if (reg >= netlist.registers.size()) return {.reason = "a loop that does not settle"};
    constexpr std::size_t most_listed = 12;
    std::string names = netlist.registers[reg].name;
    Origin origin = netlist.registers[reg].origin;
    for (const Loop& loop : netlist.loops) {
        if (loop.signals.empty() || std::ranges::count(loop.registers, reg) == 0) continue;
        origin = netlist.signals[loop.signals[0]].origin;
        names.clear();
        for (std::size_t i = 0; i < std::min(loop.signals.size(), most_listed); ++i)
            names += (i == 0 ? "" : ", ") + netlist.signals[loop.signals[i]].name;
        if (loop.signals.size() > most_listed) names += std::format(" and {} more", loop.signals.size() - most_listed);
        break;
    }
    return {.reason = "a loop that does not settle: " + names,
            .scope = netlist.scopes[origin.scope].path,
            .source = netlist.source(origin)};
}

class DesignModel final : public Model, public std::enable_shared_from_this<DesignModel> {
public:
    explicit DesignModel(std::shared_ptr<const PlacedDesign> design)
        : design_(std::move(design)), netlist_(design_->netlist), backends_(design_), ring_text_(netlist_),
          initial_images_(*design_) {
        for (const Input& input : netlist_.inputs) {
            const Cell& value = netlist_.cell(input.value);
            const Element* next = value.op == Op::state ? design_->map.registers[value.index] : nullptr;
            if (next != nullptr && next->name.starts_with(next_input_prefix))
                free_inputs_.push_back(
                    {next->name.substr(next_input_prefix.size()), design_->map.registers[input.reg], next});
        }
    }

    std::string kind() const override { return "design"; }
    std::string stored_form() const override { return encode_design(netlist_); }
    const std::shared_ptr<const Layout>& layout() const override { return design_->map.layout; }
    Digest logic_digest() const override { return replay::logic_digest(netlist_); }

    std::uint64_t cycle_cost() const override { return backends_.cycle_cost(); }

    std::vector<std::string> input_rings() const override {
        std::vector<std::string> names;
        names.reserve(netlist_.input_rings.size());
        for (const InputRing& ring : netlist_.input_rings) names.push_back(ring.name);
        return names;
    }
    std::span<const FreeInput> free_inputs() const override { return free_inputs_; }
    bool is_driven(const Element& element) const override {
        const auto holds = [&](const auto& driver) { return design_->map.registers[driver.reg] == &element; };
        return std::ranges::any_of(netlist_.inputs, holds) || std::ranges::any_of(netlist_.clocks, holds);
    }
    std::vector<LiveLink> live_links() const override { return netlist_.live_links; }

    std::uint64_t table_rows() const override {
        for (const Memory& memory : netlist_.memories) {
            if (memory.name.starts_with(column_prefix) && memory.writes.empty()) return memory.depth;
        }
        return 0;
    }

    Images initial_images(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count) const override {
        return initial_images_.make(seed, init, first, count);
    }

    void settle(Image image) const override {
        const std::scoped_lock lock(mutex_);
        if (!settler_) settler_ = std::make_unique<interp::Interpreter>(*design_);
        settler_->bind(image, {});
        settler_->settle_levels();
    }

    void adopt(Images& images, const Model& earlier) const override {
        adopt_images(*design_, images, netlist_of(earlier));
    }
    std::vector<std::string> changed_presets(const Model& earlier) const override {
        return replay::changed_presets(netlist_, netlist_of(earlier));
    }

    EndReport explain_end(ConstImage image) const override {
        const Word cause = image[image_word::cause];
        if (status_of(image) == Status::unsettled) return explain_loop(netlist_, cause);
        if (cause >= netlist_.emits.size()) throw Error("the image names a cause that the design does not have");
        const Emit& emit = netlist_.emits[cause];
        return {.reason = emit.reason,
                .scope = netlist_.scopes[emit.origin.scope].path,
                .source = netlist_.source(emit.origin)};
    }

    std::string choose_backend(const Workload& work) const override { return backends_.choose(work); }
    std::shared_ptr<const Model> shared_if_interpretable() const override { return weak_from_this().lock(); }
    std::unique_ptr<Engine> make_engine(const EngineOptions& options) const override {
        if (options.taps.empty()) return backends_.make_engine(options);
        return DesignBackends(probe()->tapped(options)).make_engine(options);
    }
    void precompile(const std::string& target, Schedule schedule,
                    const std::filesystem::path& emit_folder) const override {
        backends_.precompile(target, schedule, emit_folder);
    }

    const Explainer* explainer() const override {
        const DesignProbe& signals = *probe();
        const std::scoped_lock lock(mutex_);
        if (!explainer_) explainer_ = make_design_explainer(*design_, signals);
        return explainer_.get();
    }

    const RingText& ring_text() const override { return ring_text_; }

    std::span<const TableHeading> tables() const override { return netlist_.tables; }

    std::vector<Counter> cover_points() const override {
        std::vector<Counter> counters;
        counters.reserve(netlist_.covers.size());
        for (const CoverPoint& cover : netlist_.covers) {
            counters.push_back({.name = cover.name, .source = netlist_.source(cover.origin)});
            if (cover.reg) counters.back().element = design_->map.registers[*cover.reg] - layout()->elements().data();
        }
        return counters;
    }

    const DesignProbe* probe() const override {
        const std::scoped_lock lock(mutex_);
        if (!probe_) probe_ = std::make_unique<DesignProbe>(*design_);
        return probe_.get();
    }

    const Sampling* sampling() const override {
        const DesignProbe& signals = *probe();
        const std::scoped_lock lock(mutex_);
        if (!sampling_) sampling_.emplace(*design_, signals);
        return &*sampling_;
    }

    std::unique_ptr<Watch> watch(std::string_view expression) const override {
        const std::shared_ptr<const PlacedDesign> watching = watching_design(*design_, expression);
        return make_design_watch(watching, std::make_unique<DesignModel>(watching));
    }

    std::string source_text(std::string_view source) const override {
        const std::size_t colon = source.rfind(':');
        const auto file = std::ranges::find(netlist_.files, source.substr(0, colon)) - netlist_.files.begin();
        const auto line = netlist_.lines.find({file, parse_count(source.substr(colon + 1)).value_or(0)});
        return line == netlist_.lines.end() ? "" : line->second;
    }

private:
    static const Netlist& netlist_of(const Model& model) {
        const auto* design = dynamic_cast<const DesignModel*>(&model);
        if (design == nullptr) throw Error("a model of the kind '{}' cannot be carried into a design", model.kind());
        return design->netlist_;
    }

    std::shared_ptr<const PlacedDesign> design_;
    const Netlist& netlist_;
    DesignBackends backends_;
    DesignRingText ring_text_;
    mutable InitialImages initial_images_;
    std::vector<FreeInput> free_inputs_;
    // Made on first use, since each costs a pass over the whole netlist.
    mutable std::mutex mutex_;
    mutable std::unique_ptr<interp::Interpreter> settler_;
    mutable std::unique_ptr<DesignProbe> probe_;
    mutable std::unique_ptr<Explainer> explainer_;
    mutable std::optional<DesignSampling> sampling_;
};

} // namespace

std::shared_ptr<const Model> make_design_model(Netlist netlist) {
    return std::make_shared<const DesignModel>(std::make_shared<const PlacedDesign>(std::move(netlist)));
}

} // namespace replay

#include "models/rtl/design_model.hpp"

#include "design/file/design_file.hpp"
#include "design/netlist/boundary.hpp"
#include "design/netlist/reserved_names.hpp"
#include "kernels/machine/placed.hpp"
#include "models/rtl/adopted_images.hpp"
#include "models/rtl/design_backends.hpp"
#include "models/rtl/design_outputs.hpp"
#include "models/rtl/design_probe.hpp"
#include "models/rtl/design_sampling.hpp"
#include "models/rtl/explain/design_explainer.hpp"
#include "models/rtl/initial_images.hpp"
#include "support/files.hpp"

#include "models/rtl/carried_threads.hpp"
#include "models/rtl/explain/explained.hpp"
#include "models/rtl/first_files.hpp"
#include "models/rtl/memory_loads.hpp"
#include "models/rtl/settler.hpp"
#include <algorithm>
#include <mutex>

namespace replay {
namespace {

/// "console", from "$console.rx".
std::string peripheral_of(std::string_view name) {
    name.remove_prefix(is_generated_name(name) ? 1 : 0);
    return std::string(name.substr(0, name.find('.')));
}

/// The waits come first, since a script that waits holds back what it will send.
std::vector<ModelInputs::Goal> goals_of(const PlacedDesign& design) {
    const Netlist& netlist = design.netlist;
    std::vector<ModelInputs::Goal> goals;
    for (const ScriptWait& wait : netlist.script_waits)
        goals.push_back(
            {peripheral_of(netlist.registers[wait.reg].name), design.map.registers[wait.reg], wait.count, wait.text});
    for (const Cell& cell : netlist.cells) {
        if (cell.op != Op::receive) continue;
        const InputRing& ring = netlist.input_rings[cell.index];
        const Cell& position = netlist.cell(cell.args[0]);
        if (position.op == Op::state && !ring.preset.empty() && ring.name != dump_ring)
            goals.push_back({peripheral_of(ring.name), design.map.registers[position.index],
                             static_cast<std::uint32_t>(ring.preset.size())});
    }
    return goals;
}

ModelInputs inputs_of(const PlacedDesign& design, const FileAccess& access) {
    const Netlist& netlist = design.netlist;
    ModelInputs inputs{.live_links = netlist.live_links, .goals = goals_of(design), .end_of_dump = netlist.end_of_dump};
    for (const InputRing& ring : netlist.input_rings) inputs.rings.push_back({ring.name, ring.preset});
    for (const Input& input : netlist.inputs) {
        const Cell& value = netlist.cell(input.value);
        const Element* next = value.op == Op::state ? design.map.registers[value.index] : nullptr;
        if (next != nullptr && next->role == ElementRole::next_input)
            inputs.free.push_back({next->name.substr(next_input_prefix.size()), design.map.registers[input.reg], next});
    }
    const auto column = std::ranges::find_if(netlist.memories, [](const Memory& memory) {
        return memory.name.starts_with(column_prefix) && memory.writes.empty();
    });
    if (column != netlist.memories.end()) inputs.table_rows = column->depth;
    if (!netlist.invocation.tests.empty()) inputs.table_rows = netlist.invocation.tests.size();
    inputs.invocation = &netlist.invocation;
    inputs.host = {.driver = netlist.boundary ? netlist.boundary->setup.driver : HostDriver::none,
                   .inputs_ring = inputs.find_ring(inputs_stream),
                   .calls_ring = inputs.find_ring(calls_stream)};
    if (inputs.host.calls_ring)
        inputs.host.calls_position =
            design.map.memories[netlist.processes->memory]->offset + machine::word::host_position;
    if (netlist.processes) {
        const auto first = static_cast<std::uint32_t>(inputs.rings.size());
        inputs.files = {.read_ring = first, .written_ring = first + 1, .access = &access};
        inputs.rings.insert(inputs.rings.end(), {{"$files.read"}, {"$files.written"}});
    }
    return inputs;
}

class DesignImages final : public ImageMaker {
public:
    DesignImages(const PlacedDesign& design, const Model& model, std::unique_ptr<InitialImages> initial)
        : design_(design), model_(model),
          initial_(initial ? std::move(initial) : std::make_unique<InitialImages>(design)) {}

    Images initial_on(std::string_view backend, std::uint64_t seed, Init init, std::uint64_t first,
                      std::size_t count) const override {
        return initial_reading({}, backend, seed, init, first, count);
    }

    Images initial_reading(const Outside& outside, std::string_view /*backend*/, std::uint64_t seed, Init init,
                           std::uint64_t first, std::size_t count) const override {
        Images images = initial_->make(seed, init, first, count, outside);
        for (std::size_t i = 0; i < count; ++i) {
            const auto needs_settling = [&](const Element* element) { return settles_with(*element); };
            if (std::ranges::any_of(loads_.apply(images[i]), needs_settling)) settle(images[i]);
        }
        return images;
    }

    const MemoryLoads& loads() const { return loads_; }

    void settle(Image image) const override {
        const std::scoped_lock lock(mutex_);
        settler().settle(image);
    }

    bool settles_with(const Element& element) const override {
        const std::scoped_lock lock(mutex_);
        return settler().settles_with(element);
    }

    void settle_lanes(Engine& engine, Lane first, std::uint32_t count) const override {
        const std::scoped_lock lock(mutex_);
        settler().settle_lanes(engine, first, count);
    }

    void wake(Image image, const Model& earlier, ConstImage before) const override {
        if (!design_.netlist.runs_processes() || status_of(image) != Status::running) return;
        const std::scoped_lock lock(mutex_);
        for (std::optional<interp::Evaluator>& nets : wakers_)
            if (!nets) nets.emplace(design_);
        if (&earlier == &model_) return wake_threads(design_, *wakers_[0], image, design_, *wakers_[1], before);
        const PlacedDesign& other = earlier.explainer()->subject().design;
        interp::Evaluator then(other);
        wake_threads(design_, *wakers_[0], image, other, then, before);
    }

    void adopt(Images& images, const Model& earlier) const override {
        if (&earlier != &model_) translate_images(design_, model_, images, earlier);
        redraw_inputs(design_, images);
    }

private:
    Settler& settler() const { return settler_ ? *settler_ : settler_.emplace(design_); }

    const PlacedDesign& design_;
    const Model& model_;
    std::unique_ptr<InitialImages> initial_;
    MemoryLoads loads_{design_};
    mutable std::mutex mutex_;
    mutable std::optional<Settler> settler_;
    mutable std::array<std::optional<interp::Evaluator>, 2> wakers_;
};

class DesignModel final : public Model {
public:
    DesignModel(std::shared_ptr<const PlacedDesign> design, FileAccess access,
                std::unique_ptr<InitialImages> initial = nullptr)
        : design_(std::move(design)), access_(std::move(access)), images_(*design_, *this, std::move(initial)) {}

    const PlacedDesign& placed() const { return *design_; }
    const FileAccess& access() const { return access_; }

    std::string kind() const override { return "design"; }
    std::string stored_form() const override { return encode_design(netlist_); }
    const std::shared_ptr<const Layout>& layout() const override { return design_->map.layout; }
    Digest logic_digest() const override { return replay::logic_digest(netlist_); }
    std::span<const std::string> warnings() const override { return netlist_.warnings; }

    std::string source_text(const SourceLine& source) const override {
        const auto file = std::ranges::find(netlist_.files, source.file) - netlist_.files.begin();
        const auto line = netlist_.lines.find({file, source.line});
        return line == netlist_.lines.end() ? "" : line->second;
    }

    bool was_made_from(const std::filesystem::path& file) const override {
        return !netlist_.stimulus_stamp.empty() && stamp_of(file) == netlist_.stimulus_stamp;
    }

    const ModelTraits& traits() const override { return traits_; }
    const ModelInputs& inputs() const override { return inputs_; }
    const ModelOutputs& outputs() const override { return outputs_; }
    const DesignImages& images() const override { return images_; }
    const Executor& executor() const override { return backends_; }

    const DesignProbe* probe() const override {
        const std::scoped_lock lock(mutex_);
        if (!probe_) probe_ = std::make_unique<DesignProbe>(*design_);
        return probe_.get();
    }

    const Explainer* explainer() const override {
        const DesignProbe& signals = *probe();
        const std::scoped_lock lock(mutex_);
        if (!explainer_) explainer_ = make_design_explainer(*design_, signals);
        return explainer_.get();
    }

    const Sampling* sampling() const override {
        const DesignProbe& signals = *probe();
        const std::scoped_lock lock(mutex_);
        if (!sampling_) sampling_.emplace(*design_, signals);
        return &*sampling_;
    }

private:
    std::shared_ptr<const PlacedDesign> design_;
    FileAccess access_;
    const Netlist& netlist_ = design_->netlist;
    DesignBackends backends_{design_, false, [this] { return images_.initial(0, Init::zero, 0, 1); }};
    ModelTraits traits_{.cycle_cost = backends_.cycle_cost(),
                        .cycle_femtoseconds = 2 * netlist_.clocks[0].half_period * netlist_.tick_femtoseconds,
                        .timer_word =
                            machine::skips_idle_cycles(*design_, false)
                                ? design_->map.memories[netlist_.processes->memory]->offset + machine::word::timer
                                : 0,
                        .timer_ticks_per_cycle = 2 * netlist_.clocks[0].half_period,
                        .has_threads = netlist_.runs_processes()};
    ModelInputs inputs_ = inputs_of(*design_, access_);
    DesignOutputs outputs_{netlist_};
    DesignImages images_;
    // Made on first use, since each costs a pass over the whole netlist.
    mutable std::mutex mutex_;
    mutable std::unique_ptr<DesignProbe> probe_;
    mutable std::unique_ptr<Explainer> explainer_;
    mutable std::optional<DesignSampling> sampling_;
};

} // namespace

std::shared_ptr<const Model> make_design_model(std::shared_ptr<const PlacedDesign> design) {
    FileAccess access = untrusted_access(design->netlist);
    return make_design_model(std::move(design), std::move(access));
}

std::shared_ptr<const Model> make_design_model(std::shared_ptr<const PlacedDesign> design, FileAccess access) {
    return std::make_shared<const DesignModel>(std::move(design), std::move(access));
}

std::shared_ptr<const Model> make_design_model(Netlist netlist) {
    return make_design_model(std::make_shared<const PlacedDesign>(std::move(netlist)));
}

std::shared_ptr<const Model> start_design_model(Netlist netlist, FileAccess access, FileContents fixed,
                                                const std::function<void(const std::string&)>& warn) {
    bind_loads(netlist);
    const auto design = std::make_shared<PlacedDesign>(std::move(netlist));
    auto initial = std::make_unique<InitialImages>(*design);
    store_first_files(*design, *initial, access, std::move(fixed));
    const auto model = std::make_shared<const DesignModel>(design, std::move(access), std::move(initial));
    std::ranges::for_each(model->images().loads().warnings(), warn);
    return model;
}

FileAccess untrusted_access(const Netlist& netlist) {
    FileAccess access;
    if (!netlist.processes) return access;
    for (const std::string& folder : netlist.invocation.folders)
        if (!folder.empty()) access.search_first(folder);
    for (const std::string& file : netlist.files) access.add_source(file);
    return access;
}

const PlacedDesign* placed_design_of(const Model& model) {
    const auto* design = dynamic_cast<const DesignModel*>(&model);
    return design != nullptr ? &design->placed() : nullptr;
}

const Netlist* netlist_of(const Model& model) {
    const PlacedDesign* design = placed_design_of(model);
    return design != nullptr ? &design->netlist : nullptr;
}

const FileAccess* access_of(const Model& model) {
    const auto* design = dynamic_cast<const DesignModel*>(&model);
    return design != nullptr ? &design->access() : nullptr;
}

} // namespace replay

#include "models/kernel/kernel_model.hpp"

#include "kernels/emit/kernel.hpp"
#include "models/kernel/engine.hpp"
#include "models/kernel/host_gpu.hpp"
#include "models/kernel/kernel_stepping.hpp"
#include "runtime/backends.hpp"
#include "state/image/pages.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

namespace replay {
namespace kernel_model {
namespace {

std::shared_ptr<const Layout> layout_of(const Outline& outline) {
    std::vector<Element> elements;
    for (const Region& region : outline.regions) {
        if (!region.scratch) elements.push_back(region.array);
    }
    std::vector<std::string> rings;
    for (const Ring& ring : outline.rings) rings.push_back(ring.name);
    return std::make_shared<Layout>(std::move(elements), std::move(rings));
}

/// Names are identifiers, so neither CSV nor JSON needs them escaped.
class KernelRingText final : public RingText {
public:
    explicit KernelRingText(const Outline& outline) : outline_(outline) {}

    std::uint32_t ring_of(const RingEntry& entry) const override {
        if (entry.site < outline_.rings.size() &&
            entry.payload.size() == words_for(outline_.rings[entry.site].fields.size() * array_of(entry).width))
            return entry.site;
        throw Error("a ring entry of cycle {} does not fit the model", entry.cycle.value);
    }
    bool printed(std::uint32_t ring) const override { return outline_.rings[ring].printed; }
    std::string warning(const RingEntry& /*entry*/) const override { return {}; }

    std::string heading(std::uint32_t ring) const override {
        std::string line = "cycle";
        for (const std::string& field : outline_.rings[ring].fields) line += "," + field;
        return line + '\n';
    }

    std::string text(const RingEntry& entry) const override {
        std::string line = std::to_string(entry.cycle.value);
        for (std::size_t i = 0; i < outline_.rings[entry.site].fields.size(); ++i) line += "," + number(entry, i);
        return line + '\n';
    }

    std::string json(const RingEntry& entry) const override {
        const Ring& ring = outline_.rings[entry.site];
        std::string line = std::format(R"({{"cycle":{},"instance":{},"ring":"{}","fields":)", entry.cycle.value,
                                       entry.instance, ring.name);
        for (std::size_t i = 0; i < ring.fields.size(); ++i) {
            const std::string value = number(entry, i);
            const bool is_finite = value.find('n') == value.npos;
            line +=
                std::format(R"({0}"{1}":{3}{2}{3})", i == 0 ? '{' : ',', ring.fields[i], value, is_finite ? "" : "\"");
        }
        return line + "}}";
    }

private:
    const Element& array_of(const RingEntry& entry) const {
        return outline_.regions[outline_.rings[entry.site].region].array;
    }
    std::string number(const RingEntry& entry, std::size_t field) const {
        const Element& array = array_of(entry);
        return number_text(array.numeric, array.width, entry_bits(entry.payload, array.width, field));
    }

    const Outline& outline_;
};

/// The only signals are the stable regions.
class RegionProbe final : public Probe {
public:
    explicit RegionProbe(const Layout& layout) : layout_(layout) {}

    const std::vector<Element>& signals() const override { return layout_.elements(); }
    std::vector<std::uint32_t> outputs() const override { return {}; }
    std::string top() const override { return "model"; }
    std::uint64_t tick_femtoseconds() const override { refuse_waveforms(); }
    void trace(Image, LiveInput, Cycle, std::span<const SignalRef>, const Sample&) const override {
        refuse_waveforms();
    }

    std::vector<Bits> read(ConstImage image, LiveInput /*live*/, std::span<const SignalRef> refs) const override {
        std::vector<Bits> values;
        for (const SignalRef& ref : refs) values.push_back(value_of(image, signals()[ref.signal], ref.entry));
        return values;
    }

    void read_each(const Images& images, LiveInput live, std::span<const SignalRef> refs,
                   const Row& row) const override {
        for (std::size_t i = 0; i < images.size(); ++i) {
            std::vector<Word> words;
            for (const Bits& value : read(images[i], live, refs))
                std::ranges::copy(value.words(), std::back_inserter(words));
            row(images[i], words);
        }
    }

private:
    [[noreturn]] static void refuse_waveforms() { throw Error("a model with its own kernels has no waveforms"); }

    const Layout& layout_;
};

class Kernels final : public KernelModel {
public:
    explicit Kernels(Description description, std::function<void(const std::string&)> warn = {})
        : description_(std::move(description)), warn_(std::move(warn)), outline_(description_.outline),
          layout_(layout_of(outline_)), ring_text_(outline_), probe_(*layout_), stepping_(description_, *layout_) {}

    std::string kind() const override { return std::string(kernel_model_kind); }
    std::string stored_form() const override { return encode_outline(outline_); }
    const std::shared_ptr<const Layout>& layout() const override { return layout_; }
    Digest logic_digest() const override { return Digest::of(outline_.digest().hex().append(arithmetic())); }
    std::uint64_t cycle_cost() const override { return outline_.cycle_words; }
    bool backends_may_differ() const override { return true; }
    std::vector<std::string> input_rings() const override { return {}; }

    /// A GPU goes through its memory some thousands of times while the host saves it once.
    std::uint64_t own_interval() const override {
        constexpr std::uint64_t passes = 8192;
        const std::uint64_t words = layout_->words() - layout_->state_offset();
        return std::bit_ceil(std::clamp<std::uint64_t>(passes * words / outline_.cycle_words, 1 << 10, 1 << 16));
    }

    Images initial_images(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count) const override {
        return initial_images_on(choose_backend({}), seed, init, first, count);
    }

    Images initial_images_on(const std::string& backend, std::uint64_t seed, Init init, std::uint64_t first,
                             std::size_t count) const override {
        Images images(layout_, count);
        std::unique_lock one_at_a_time(gpu_memory_, std::defer_lock);
        if (backend != "cpu") one_at_a_time.lock();
        Workbench bench(runnable(), open_device(backend));
        const Beginning beginning(bench);
        for (std::size_t i = 0; i < count; ++i) {
            write64(images[i], image_word::seed, seed);
            write64(images[i], image_word::instance, first + i);
            const auto moment = Workbench::Moment::of(images[i]);
            beginning.apply(moment, init);
            if (outline_.poisons) bench.poison_scratch();
            for (std::size_t step = 0; step < bench.recipe().init_steps; ++step) bench.run(step, moment);
            for (std::uint32_t region = 0; region < outline_.regions.size(); ++region) {
                if (const Element* stored = layout_->find(outline_.regions[region].array.name))
                    bench.download(images[i].subspan(stored->offset, stored->words()), bench.address(region));
            }
        }
        bench.wait();
        return images;
    }

    void settle(Image /*image*/) const override {}

    void adopt(Images& /*images*/, const Model& earlier) const override {
        if (earlier.kind() != kind())
            throw Error("a design's state cannot be carried into a model with its own kernels");
        for (const Element& now : layout_->elements()) {
            const Element* before = earlier.layout()->find(now.name);
            if (before != nullptr && array_text(*before) != array_text(now))
                throw Error("{} is {} in the run and {} in the model, so it cannot be carried over; export it with "
                            "`replay show -o`, convert it, and start from that file",
                            now.name, array_text(*before), array_text(now));
        }
    }

    EndReport explain_end(ConstImage /*image*/) const override {
        throw Error("the image has ended, which no instance of this model does");
    }

    std::string choose_backend(const Workload& work) const override {
        runnable();
        const auto is_there = [](const std::string& backend) {
            return (backend == "cpu" || backend == "cuda" || backend == "hip") && find_backend(backend).available;
        };
        if (work.recorded_on != work.other_than && is_there(work.recorded_on)) return work.recorded_on;
        for (const char* backend : {"cuda", "hip", "cpu"}) {
            if (backend == work.other_than || !is_there(backend)) continue;
            if (warn_ && !work.recorded_on.empty() && !is_there(work.recorded_on) && !has_warned_.exchange(true))
                warn_(std::format("{} recorded this and is not here, so {} runs the kernels; its bits may differ",
                                  work.recorded_on, backend));
            return backend;
        }
        // With no second backend, it is still worth knowing whether the first repeats itself.
        if (is_there(work.other_than)) return work.other_than;
        throw Error("none of cpu, cuda and hip is available; see `replay backends`");
    }

    std::uint32_t filling_lanes(const std::string& backend) const override {
        return images_within(*layout_, std::size_t{512} << 20, backend == "cpu" ? usable_cores() : 1);
    }

    std::unique_ptr<Engine> make_engine(const EngineOptions& options) const override {
        require_own_launches(options.schedule);
        return kernel_model::make_engine(runnable(), layout_, options);
    }

    void precompile(const std::string& target, Schedule schedule,
                    const std::filesystem::path& emit_folder) const override {
        require_own_launches(schedule);
        const Platform platform = platform_of(target.substr(0, target.find(':')));
        const GpuSource program = program_for(runnable(), platform);
        const auto emit = [&](GpuCompiler::Extensions extensions, const std::string& object) {
            if (emit_folder.empty()) return;
            create_directories(emit_folder);
            write_file(emit_folder / std::format("kernel0.{}", extensions.source), program.text);
            write_file(emit_folder / std::format("kernel0.{}", extensions.object), object);
        };
        if (target == "cpu") {
            const Workbench checks_arguments(description_, open_device(target));
            return emit({.source = "cpp", .object = "so"}, compile_for_host(program));
        }
        const std::unique_ptr<GpuCompiler> compiler = gpu_compiler(target);
        GpuObject object;
        explain_compilation(description_, platform, [&] { object = compiler->compile(program); });
        emit(compiler->extensions(), object.code);
        kernels::Target ungrouped = compiler->target();
        ungrouped.group = 1;
        if (layout_->words() > most_words_hashed_on_host)
            compiler->build(std::array{kernels::fixed_kernels(ungrouped)});
    }

    const RingText& ring_text() const override { return ring_text_; }
    const Probe* probe() const override { return &probe_; }
    const Stepping* stepping() const override { return &stepping_; }

    std::unique_ptr<Watch> watch(std::string_view /*expression*/) const override {
        throw Error("`find` takes a Verilog expression over a design's signals, and this model has its own kernels; "
                    "a [[ring]] can log a condition, and `replay show -o` exports a region at any cycle");
    }

    std::string source_text(std::string_view source) const override {
        if (!description_.recipe) return {};
        const std::vector<Source::File>& files = description_.recipe->source.files;
        const auto file = std::ranges::find(files, source.substr(0, source.rfind(':')), &Source::File::name);
        if (file == files.end()) return {};
        std::string_view rest = file->text;
        for (auto line = std::stoul(std::string(source.substr(source.rfind(':') + 1))); line > 1 && !rest.empty();
             --line)
            rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
        return std::string(rest.substr(0, rest.find('\n')));
    }

    std::filesystem::path file() const override { return description_.recipe ? description_.recipe->file : ""; }
    std::string_view arithmetic() const override {
        return arithmetic_names.at(static_cast<std::size_t>(outline_.arithmetic));
    }
    bool poisons() const override { return outline_.poisons; }
    std::shared_ptr<const KernelModel> poisoning() const override { return with_flags(outline_.arithmetic, true); }

    std::string changes_since(const KernelModel& recorded) const override {
        return changed_parts(dynamic_cast<const Kernels&>(recorded).outline_, outline_);
    }
    std::shared_ptr<const KernelModel> with_flags_of(const KernelModel& recorded) const override {
        const Outline& theirs = dynamic_cast<const Kernels&>(recorded).outline_;
        return with_flags(theirs.arithmetic, theirs.poisons);
    }

private:
    const Description& runnable() const {
        if (description_.recipe) return description_;
        throw Error("this has to run the model's kernels, and a run file does not hold their source; add --model {}",
                    outline_.parts[0].name);
    }

    static void require_own_launches(Schedule schedule) {
        if (schedule == Schedule::intra)
            throw Error("--schedule intra is for designs; a model's launches say how it runs");
    }

    std::shared_ptr<const KernelModel> with_flags(Arithmetic arithmetic, bool poisons) const {
        Description other = description_;
        other.outline.arithmetic = arithmetic;
        other.outline.poisons = poisons;
        return std::make_shared<Kernels>(std::move(other), warn_);
    }

    Description description_;
    std::function<void(const std::string&)> warn_;
    mutable std::atomic<bool> has_warned_ = false;
    const Outline& outline_;
    std::shared_ptr<const Layout> layout_;
    KernelRingText ring_text_;
    RegionProbe probe_;
    KernelStepping stepping_;
    mutable std::mutex gpu_memory_;
};

} // namespace
} // namespace kernel_model

std::shared_ptr<const KernelModel> read_kernel_model(const std::filesystem::path& file,
                                                     const KernelModelReading& reading) {
    using namespace kernel_model;
    std::optional<Description> description = read_description(file, reading.on_read);
    if (!description) return nullptr;
    const std::vector<std::string> prints = device_code(description->recipe->source, Platform::cuda, {}).prints;
    if (!prints.empty() && reading.warn)
        reading.warn(prints[0] + ": printf in a kernel prints nothing here; a [[ring]] records values");
    return std::make_shared<Kernels>(std::move(*description), reading.warn);
}

bool is_stored_kernel_model(std::string_view start) { return kernel_model::is_outline(start); }

std::shared_ptr<const KernelModel> load_kernel_model(std::string_view stored_form) {
    return std::make_shared<kernel_model::Kernels>(
        kernel_model::Description{.outline = kernel_model::decode_outline(stored_form)});
}

} // namespace replay

#include "models/kernel/kernel_model.hpp"

#include "models/kernel/executor.hpp"
#include "models/kernel/images.hpp"
#include "models/kernel/kernel_stepping.hpp"
#include "models/kernel/readers.hpp"
#include "state/image/npy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <algorithm>
#include <bit>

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

ModelTraits model_traits(const Outline& outline, const Layout& layout) {
    // A GPU goes through its memory some thousands of times while the host saves it once.
    constexpr std::uint64_t passes = 8192;
    const std::uint64_t words = layout.words() - layout.state_offset();
    return {.cycle_cost = outline.cycle_words,
            .own_interval =
                std::bit_ceil(std::clamp<std::uint64_t>(passes * words / outline.cycle_words, 1 << 10, 1 << 16)),
            .backends_may_differ = true,
            .is_interpretable = false,
            .is_stored_whole = false,
            .can_end = false,
            .can_fault = true};
}

class KernelModel final : public Model, private UserKernels {
public:
    explicit KernelModel(Description description, KernelExecutor::Warn warn = {})
        : description_(std::move(description)), warn_(std::move(warn)) {}

    std::string kind() const override { return std::string(kernel_model_kind); }
    std::string stored_form() const override { return encode_outline(outline_); }
    const std::shared_ptr<const Layout>& layout() const override { return layout_; }
    Digest logic_digest() const override { return Digest::of(outline_.digest().hex() + flags().arithmetic); }

    std::string source_text(const SourceLine& source) const override {
        if (!description_.recipe) return {};
        const std::vector<Source::File>& files = description_.recipe->source.files;
        const auto file = std::ranges::find(files, source.file, &Source::File::name);
        if (file == files.end()) return {};
        std::string_view rest = file->text;
        for (std::uint32_t line = source.line; line > 1 && !rest.empty(); --line)
            rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
        return std::string(rest.substr(0, rest.find('\n')));
    }

    bool was_made_from(const std::filesystem::path& file) const override {
        const auto has_name = [&](const SourcePart& part) {
            return part.name == file.filename() || part.name == weakly_canonical(file).filename();
        };
        if (!is_npy(start_of_file(file)) || std::ranges::none_of(outline_.parts, has_name)) return false;
        std::vector<Word> words;
        try {
            words = read_npy(read_file(file)).words;
        } catch (const Error&) {
            return false; // No model was made from that.
        }
        return std::ranges::any_of(layout_->elements(), [&](const Element& region) {
            return std::ranges::count(outline_.parts, array_part(file, region.name, words).digest,
                                      &SourcePart::digest) > 0;
        });
    }

    const ModelTraits& traits() const override { return traits_; }
    const ModelInputs& inputs() const override { return inputs_; }
    const ModelOutputs& outputs() const override { return *outputs_; }
    const ImageMaker& images() const override { return images_; }
    const Executor& executor() const override { return executor_; }
    const Probe* probe() const override { return probe_.get(); }
    const Stepping* stepping() const override { return &stepping_; }
    const UserKernels* user_kernels() const override { return this; }

private:
    std::filesystem::path file() const override { return description_.recipe ? description_.recipe->file : ""; }
    std::span<const SourcePart> parts() const override { return outline_.parts; }

    KernelFlags flags() const override {
        return {std::string(arithmetic_names.at(static_cast<std::size_t>(outline_.arithmetic))), outline_.poisons};
    }

    std::shared_ptr<const Model> with_flags(const KernelFlags& flags) const override {
        Description other = description_;
        other.outline.arithmetic =
            static_cast<Arithmetic>(std::ranges::find(arithmetic_names, flags.arithmetic) - arithmetic_names.begin());
        other.outline.poisons = flags.poisons;
        return std::make_shared<KernelModel>(std::move(other), warn_);
    }

    Description description_;
    KernelExecutor::Warn warn_;
    const Outline& outline_ = description_.outline;
    std::shared_ptr<const Layout> layout_ = layout_of(outline_);
    ModelTraits traits_ = model_traits(outline_, *layout_);
    ModelInputs inputs_;
    std::unique_ptr<ModelOutputs> outputs_ = make_outputs(outline_);
    KernelImages images_{description_, *this};
    KernelExecutor executor_{description_, layout_, warn_};
    std::unique_ptr<Probe> probe_ = make_region_probe(*layout_);
    KernelStepping stepping_{description_, *layout_};
};

} // namespace
} // namespace kernel_model

std::shared_ptr<const Model> read_kernel_model(const std::filesystem::path& file, const KernelModelReading& reading) {
    using namespace kernel_model;
    std::optional<Description> description = read_description(file, reading.on_read);
    if (!description) return nullptr;
    const std::vector<SourceLine> prints = device_code(description->recipe->source, Platform::cuda, {}).prints;
    if (!prints.empty() && reading.warn)
        reading.warn(prints[0].text() + ": printf in a kernel prints nothing here; a [[ring]] records values");
    return std::make_shared<KernelModel>(std::move(*description), reading.warn);
}

bool is_stored_kernel_model(std::string_view start) { return kernel_model::is_outline(start); }

std::shared_ptr<const Model> load_kernel_model(std::string_view stored_form) {
    return std::make_shared<kernel_model::KernelModel>(
        kernel_model::Description{.outline = kernel_model::decode_outline(stored_form)});
}

} // namespace replay

#include "models/kernel/readers.hpp"

#include "state/image/arrays.hpp"
#include "support/error.hpp"

#include <algorithm>

namespace replay::kernel_model {
namespace {

/// Names are identifiers, so neither CSV nor JSON needs them escaped.
class KernelOutputs final : public ModelOutputs {
public:
    explicit KernelOutputs(const Outline& outline) : outline_(outline) {}

    std::uint32_t ring_of(const RingEntry& entry) const override {
        if (entry.site < outline_.rings.size() &&
            entry.payload.size() == words_for(outline_.rings[entry.site].fields.size() * array_of(entry).width))
            return entry.site;
        throw Error("a ring entry of cycle {} does not fit the model", entry.cycle.value);
    }
    bool printed(std::uint32_t ring) const override { return outline_.rings[ring].printed; }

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

    std::unique_ptr<Watch> watch(std::string_view /*expression*/) const override {
        throw Error("`find` takes a Verilog expression over a design's signals, and this model has its own kernels; "
                    "a [[ring]] can log a condition, and `replay show -o` exports a region at any cycle");
    }

private:
    [[noreturn]] static void refuse_waveforms() { throw Error("a model with its own kernels has no waveforms"); }

    const Layout& layout_;
};

} // namespace

std::unique_ptr<ModelOutputs> make_outputs(const Outline& outline) { return std::make_unique<KernelOutputs>(outline); }

std::unique_ptr<Probe> make_region_probe(const Layout& layout) { return std::make_unique<RegionProbe>(layout); }

} // namespace replay::kernel_model

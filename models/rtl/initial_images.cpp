#include "models/rtl/initial_images.hpp"

#include "design/netlist/contents.hpp"
#include "runtime/interp/interpreter.hpp"

#include "design/machine/builtins.hpp"
#include "support/unbounded_work.hpp"
#include <algorithm>

namespace replay {

/// The pages of a sparse memory that have initial values.
class GivenPages {
public:
    explicit GivenPages(const Memory& memory) : memory_(memory), paging_{memory.width, memory.depth} {
        SparseMemory::Pages whole;
        std::uint64_t next = 0;
        std::vector<Word> words(paging_.words());
        for_each_given_range(memory, [&](std::uint64_t first, std::uint64_t end) {
            for (next = std::max(next, first / words.size()); next * words.size() < end; ++next) {
                if (read(next, {}, words))
                    whole.push_back({next, Page::of(words)});
                else
                    partial_.push_back(next);
            }
        });
        whole_ = std::make_shared<const SparseMemory::Pages>(std::move(whole));
    }

    SparseMemory on(Fill fill) const {
        if (memory_.is_cleared) fill = {};
        if (fill.init == Init::random) return make(fill);
        const std::scoped_lock lock(mutex_);
        std::optional<SparseMemory>& made = made_.at(fill.init == Init::ones ? 1 : 0);
        if (!made) made = make(fill);
        return *made;
    }

private:
    /// Returns whether the page is the same on any fill.
    bool read(std::uint64_t page, const Fill& fill, std::span<Word> words) const {
        Word open = 0;
        for (std::uint64_t index = page * words.size(); Word& word : words) {
            const GivenWord given = given_word(memory_, index);
            const Word used = used_bits(paging_.width, paging_.depth, index);
            word = (given.value | (fill[index++] & ~given.defined)) & used;
            open |= used & ~given.defined;
        }
        return open == 0;
    }

    SparseMemory make(const Fill& fill) const {
        const SparseMemory blank(paging_, {.upper = fill});
        SparseMemory::Pages changes;
        std::vector<Word> words(paging_.words());
        for (const std::uint64_t page : partial_) {
            read(page, fill, words);
            changes.push_back({page, blank.page_with(page, words)});
        }
        // A page that equals its fill must go. One word tells nearly all others.
        for (const auto& [number, page] : *whole_) {
            if (page->word(0) == blank.word(number * words.size()) && !blank.page_with(number, page->words(words)))
                changes.push_back({number, nullptr});
        }
        std::ranges::sort(changes, {}, &SparseMemory::NumberedPage::number);
        return SparseMemory(paging_, blank.fills(), whole_).with(changes);
    }

    const Memory& memory_;
    Paging paging_;
    std::shared_ptr<const SparseMemory::Pages> whole_; ///< Those that leave no bit to the fill.
    std::vector<std::uint64_t> partial_;
    mutable std::mutex mutex_;
    mutable std::array<std::optional<SparseMemory>, 2> made_; ///< On zeros, and on ones.
};

/// What all instances start from, and which of its bits have no initial value.
struct InitialImages::Pattern {
    std::vector<Word> values;
    std::vector<Word> open;
    std::vector<std::uint64_t> name_keys;            ///< For each element.
    std::vector<std::unique_ptr<GivenPages>> sparse; ///< By Element::sparse_index.
    bool tells_instances_apart = false;              ///< Whether time zero can.

    explicit Pattern(const PlacedDesign& design)
        : values(design.map.layout->words()), open(values.size()), sparse(design.map.layout->sparse().size()) {
        for (std::size_t i = 0; i < design.netlist.registers.size(); ++i) {
            const Register& reg = design.netlist.registers[i];
            add(*design.map.registers[i], [&](std::size_t word) {
                const Word defined = reg.defined.words()[word];
                return GivenWord{reg.initial.words()[word] & defined, defined};
            });
        }
        for (std::size_t i = 0; i < design.netlist.memories.size(); ++i) {
            const Memory& memory = design.netlist.memories[i];
            const Element* element = design.map.memories[i];
            if (element != nullptr) add(*element, [&](std::size_t word) { return given_word(memory, word); });
            if (memory.is_sparse) sparse[element->sparse_index] = std::make_unique<GivenPages>(memory);
        }
        for (const Element& element : design.map.layout->elements()) name_keys.push_back(Digest::of(element.name).low);
        if (!design.netlist.processes) return;
        const auto is_random = [](const machine::Instruction& step) {
            const auto builtin = static_cast<machine::Builtin>(step.a);
            return step.code == machine::Code::builtin &&
                   (builtin == machine::Builtin::urandom || builtin == machine::Builtin::random_below ||
                    builtin == machine::Builtin::shuffle);
        };
        tells_instances_apart = std::ranges::any_of(design.netlist.processes->code, is_random) ||
                                std::ranges::count(design.netlist.cells, Op::instance, &Cell::op) != 0;
    }

    void add(const Element& element, const auto& given_at) {
        for (std::size_t i = 0; i < element.words(); ++i) {
            const GivenWord given = given_at(i);
            const Word used = used_bits(element.width, element.depth, i);
            values[element.offset + i] = given.value & used;
            open[element.offset + i] = ~given.defined & used;
        }
    }

    /// Keyed by name, so that no element's value depends on which others there are.
    Fill fill_of(std::size_t element, Init init, std::uint64_t stream) const {
        return {init, init == Init::random ? split_mix::scramble(stream ^ name_keys[element]) : 0};
    }

    void write(Image image, const Layout& layout, Init init, std::uint64_t stream) const {
        if (init == Init::ones)
            std::ranges::transform(values, open, image.words().begin(), std::bit_or());
        else
            std::ranges::copy(values, image.words().begin());
        for (std::size_t index = 0; init == Init::random && index < name_keys.size(); ++index) {
            const Element& element = layout.elements()[index];
            const Fill fill = fill_of(index, init, stream);
            for (std::size_t i = 0, words = element.words(); i < words; ++i)
                image[element.offset + i] |= fill[i] & open[element.offset + i];
        }
        for (std::size_t i = 0; i < sparse.size(); ++i)
            image.memories()[i] = sparse[i]->on(fill_of(layout.sparse()[i], init, stream));
    }
};

InitialImages::InitialImages(const PlacedDesign& design) : design_(design) {}
InitialImages::~InitialImages() = default;

std::unique_ptr<interp::Interpreter> InitialImages::take_interpreter() {
    {
        const std::scoped_lock lock(mutex_);
        if (!pattern_) pattern_ = std::make_unique<Pattern>(design_);
        if (!idle_.empty()) {
            std::unique_ptr<interp::Interpreter> interpreter = std::move(idle_.back());
            idle_.pop_back();
            return interpreter;
        }
    }
    return std::make_unique<interp::Interpreter>(design_);
}

/// A sweep's instances often differ in nothing that time zero looks at, which may take far longer than a copy.
void InitialImages::run_time_zero(interp::Interpreter& interpreter, Image image, const Outside& outside) {
    const Invocation& invocation = design_.netlist.invocation;
    const std::uint64_t instance = instance_of(image);
    const std::vector<std::string> plusargs = invocation.plusargs_of(instance);
    const bool is_apart = pattern_->tells_instances_apart || design_.netlist.boundary ||
                          (instance < invocation.tests.size() && !invocation.tests[instance].files.empty());
    // Copies of a large image take longer than time zero, so none is made where each row has its own plusargs.
    const bool is_kept =
        !is_apart && (instance + 1 >= invocation.tests.size() || invocation.plusargs_of(instance + 1) == plusargs);
    std::shared_ptr<const TimeZero> known;
    if (!is_apart) {
        const std::scoped_lock lock(mutex_);
        known = last_time_zero_;
    }
    if (known && known->plusargs != plusargs) known.reset();
    write64(image, image_word::instance, 0);
    std::optional<OwnedImage> before;
    if (known || is_kept) before.emplace(image);
    const auto has_answer = [&](const auto& asked) {
        return outside.fetch && !invocation.files.contains(asked.first) && outside.fetch(asked.first, asked.second);
    };
    const bool is_known = known && known->before == *before && std::ranges::none_of(known->unanswered, has_answer);
    if (is_known) copy_image(known->after, image);
    write64(image, image_word::instance, instance);
    if (is_known) return;
    interpreter.bind(image, design_.netlist.boundary ? outside.live : LiveInput());
    decltype(TimeZero::unanswered) unanswered;
    const FetchFile noting = [&](const std::string& name, const std::string& source) {
        const std::optional<std::string_view> answer = outside.fetch ? outside.fetch(name, source) : std::nullopt;
        if (!answer) unanswered.emplace_back(name, source);
        return answer;
    };
    interpreter.machine()->files.fetch = is_kept ? noting : outside.fetch;
    interpreter.machine()->host = outside.host;
    const UnboundedWork work;
    interpreter.start_processes(plusargs);
    for (SparseMemory& memory : image.memories()) memory.seal();
    if (!is_kept) return;
    known = std::make_shared<const TimeZero>(
        TimeZero{std::move(*before), plusargs, OwnedImage(image), std::move(unanswered)});
    const std::scoped_lock lock(mutex_);
    last_time_zero_ = known;
}

void InitialImages::fill(interp::Interpreter& interpreter, Image image, std::uint64_t seed, Init init,
                         std::uint64_t instance, LiveInput live) const {
    pattern_->write(image, *design_.map.layout, init, split_mix::scramble(split_mix::scramble(seed) + instance));
    write64(image, image_word::seed, seed);
    write64(image, image_word::instance, instance);
    interpreter.bind(image, design_.netlist.boundary ? live : LiveInput());
    interpreter.take_inputs();
    interpreter.settle_levels();
}

OwnedImage InitialImages::before_time_zero(ConstImage first, Init init, LiveInput live) {
    Images images(design_.map.layout, 1);
    fill(*take_interpreter(), images[0], read64(first, image_word::seed), init, instance_of(first), live);
    return OwnedImage(images[0]);
}

Images InitialImages::make(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count,
                           const Outside& outside) {
    std::unique_ptr<interp::Interpreter> interpreter = take_interpreter();
    Images images(design_.map.layout, count);
    const bool start_alike = design_.netlist.processes && !design_.netlist.boundary &&
                             !pattern_->tells_instances_apart && init != Init::random;
    for (std::size_t i = 0; i < count; ++i) {
        if (i == 0 || !start_alike) {
            fill(*interpreter, images[i], seed, init, first + i, outside.live);
            continue;
        }
        copy_image(images[0], images[i]);
        write64(images[i], image_word::instance, first + i);
    }
    for (std::size_t i = 0; design_.netlist.processes && i < count; ++i)
        run_time_zero(*interpreter, images[i], outside);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(interpreter));
    return images;
}

} // namespace replay

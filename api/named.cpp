#include "api/named.hpp"

#include "support/error.hpp"

#include <algorithm>

namespace replay {

Named::Named(const Model& model, std::string_view name) : model_(model), probe_(*model.probe()) {
    const std::vector<Element>& signals = probe_.signals();
    // The model's own name for the free part of an input numbers its bits as one vector.
    const auto is_free = [&] { return std::ranges::count(model.inputs().free, name, &ModelInputs::Free::name) > 0; };
    if (const Element* exact = find_element(signals, name)) {
        is_whole_memory_ = exact->depth > 0;
        selection_ = {.name = exact->name,
                      .ref = {static_cast<std::uint32_t>(exact - signals.data())},
                      .width = exact->width,
                      .dimensions = exact->dimensions,
                      .type = exact->type};
    } else if (std::optional<Selection> found =
                   find_signal(signals, name, is_free() ? IndexStyle::flat : IndexStyle::source)) {
        selection_ = std::move(*found);
    } else {
        throw Error("no signal is named {}{}", name, suggestions(signals, name));
    }
}

SignalType Named::type() const {
    SignalType type{.width = selection_.width};
    if (selection_.width == signal().width) type.kind = static_cast<SignalType::Kind>(signal().numeric);
    if (selection_.kind() == DataType::Kind::real) type.kind = SignalType::Kind::real;
    if (has_handles(selection_.type)) type.kind = SignalType::Kind::text;
    if (is_whole_memory_) type.shape = signal().shape.empty() ? std::vector{signal().depth} : signal().shape;
    if (const DataType* names = selection_.enumeration(); names != nullptr && type.width <= 64)
        for (const auto& [name, value] : names->enumerators) type.enumerators.emplace_back(name, value.low64());
    return type;
}

std::vector<std::string> Named::members() const {
    std::vector<std::string> names;
    if (!is_whole_memory_)
        for (const Selection& member : members_of(selection_)) names.push_back(member.name);
    return names;
}

void Named::require_number() const {
    if (is_whole_memory_)
        throw Error("{0} has {1} entries; name one, as in {0}[{2}]", selection_.name, signal().depth, signal().base);
    if (selection_.width > 64)
        throw Error(
            "{} has {} bits, which is too many for one number; name up to 64 of them, or use read() and write()",
            selection_.name, selection_.width);
}

void Named::require_bits() const {
    if (has_handles(selection_.type))
        throw Error("{} holds a string or a container, which is no number; read it as text", selection_.name);
}

std::string Named::text(ConstImage image, LiveInput live) const {
    if (is_whole_memory_) require_number();
    if (is_plain(selection_.type)) throw Error("{} is plain bits; read it as a number", selection_.name);
    const Bits value = selection_.of(probe_.read(image, live, {&selection_.ref, 1})[0]);
    if (selection_.kind() != DataType::Kind::string) return probe_.text(image, selection_, value);
    const Bits letters = probe_.drawn(image, selection_.kind(), value);
    std::string text;
    for (std::uint32_t end = letters.is_zero() ? 0 : letters.width(); end > 0; end -= 8)
        text += static_cast<char>(letters.slice(end - 8, 8).low64());
    return text;
}

void Named::append(std::span<const Word> from, std::uint64_t bit, std::vector<Word>& words) const {
    const std::size_t start = words.size();
    words.resize(start + words_for(selection_.width));
    copy_bits(words, start * word_bits, from, bit + selection_.offset, selection_.width);
}

void Named::read(const Images& images, LiveInput live, std::vector<Word>& words) const {
    require_bits();
    const Element* memory = is_whole_memory_ ? images.layout().find(signal().name) : nullptr;
    if (memory != nullptr) {
        for (std::size_t i = 0; i < images.size(); ++i) {
            const std::size_t each = words_for(memory->width);
            const std::size_t start = words.size();
            words.resize(start + memory->depth * each);
            for (std::uint64_t entry = 0; entry < memory->depth; ++entry)
                read_bits(words, (start + entry * each) * word_bits, images[i], *memory, memory->entry_bit(entry),
                          memory->width);
        }
        return;
    }
    std::vector<SignalRef> refs{selection_.ref};
    while (is_whole_memory_ && refs.size() < signal().depth) refs.push_back({selection_.ref.signal, refs.size()});
    if (images.size() == 1) {
        for (const Bits& value : probe_.read(images[0], live, refs)) append(value.words(), 0, words);
        return;
    }
    probe_.read_each(images, live, refs, [&](ConstImage, std::span<const Word> values) {
        for (std::size_t i = 0; i < refs.size(); ++i) append(values, i * words_for(signal().width) * word_bits, words);
    });
}

bool Named::read(Engine& engine, const LaneRange& lanes, std::span<const Assignment> waiting,
                 std::vector<Word>& words) const {
    require_bits();
    if (is_whole_memory_) return false;
    const Element* element = signal().is_sparse || !waiting.empty() ? engine.layout()->find(signal().name) : nullptr;
    if (!waiting.empty() && (element == nullptr || element->role != ElementRole::state ||
                             element->width != signal().width || model_.images().settles_with(*element)))
        return false;
    const std::optional<std::uint64_t> bit =
        element != nullptr ? element->entry_bit(selection_.ref.entry) : probe_.stored_at(selection_.ref);
    if (!bit) return false;
    const std::size_t each = words_for(*bit % word_bits + signal().width);
    std::vector<Word> stored(lanes.count * each);
    if (element != nullptr)
        engine.read_element(Lane{lanes.first}, *element, *bit / word_bits, each, stored);
    else
        engine.read_words(Lane{lanes.first}, *bit / word_bits, each, stored);
    std::vector<Word> statuses;
    for (const Assignment& one : waiting) {
        if (one.element != signal().name) continue;
        if (statuses.empty()) {
            statuses.resize(lanes.count);
            engine.read_words(Lane{lanes.first}, image_word::status, 1, statuses);
        }
        const LaneRange own = lanes_of(one, lanes);
        for (std::uint32_t i = own.first - lanes.first, left = own.count; left > 0; ++i, --left) {
            if (static_cast<Status>(statuses[i]) == Status::running)
                overlay(one, *element, lanes.first_instance + i, *bit / word_bits,
                        std::span(stored).subspan(i * each, each));
        }
    }
    for (std::size_t i = 0; i < lanes.count; ++i) append(stored, i * each * word_bits + *bit % word_bits, words);
    return true;
}

Assignment Named::assignment() const {
    const std::string& name = signal().name;
    if (has_handles(selection_.type) || signal().role == ElementRole::machine)
        throw Error("cannot set {}: its bits are the simulator's own, as are those of any string or container",
                    selection_.name);
    Assignment target{
        .element = name, .entry = selection_.ref.entry, .offset = selection_.offset, .width = selection_.width};
    bool is_partly_free = false;
    for (const ModelInputs::Free& input : model_.inputs().free) {
        if (!input.name.starts_with(name)) continue;
        const std::optional<Selection> free = find_signal(probe_.signals(), input.name, IndexStyle::flat);
        if (!free || free->ref.signal != selection_.ref.signal) continue;
        is_partly_free = true;
        if (target.offset < free->offset || target.offset + target.width > free->offset + free->width) continue;
        target.element = input.next->name;
        target.offset -= free->offset;
        return target;
    }
    const Element* stored = model_.layout()->find(name);
    if (is_partly_free ||
        (stored != nullptr && (stored->role == ElementRole::driven || stored->role == ElementRole::stimulus)))
        throw Error("cannot set {}: the configuration drives it{}", selection_.name, is_partly_free ? " in part" : "");
    if (stored == nullptr || stored->width != signal().width || stored->role == ElementRole::next_input)
        throw Error("cannot set {}: it is no free input, register or memory with a write port{}", selection_.name,
                    suggestions(model_.layout()->elements(), name));
    if (is_whole_memory_ && stored->depth * words_for(stored->width) > most_assigned_words)
        throw Error("cannot set {} at once: it has over {} words", name, most_assigned_words);
    if (is_whole_memory_) target.entries = static_cast<std::uint32_t>(stored->depth);
    return target;
}

} // namespace replay

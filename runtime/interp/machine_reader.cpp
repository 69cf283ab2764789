#include "runtime/interp/machine_reader.hpp"

#include "kernels/machine/host.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <utility>

namespace replay::interp {
namespace {

std::string integer_text(const Bits& value, bool is_signed) {
    if (value.width() > 64) return "'h" + value.hex().substr(2);
    const std::uint32_t spare = 64 - std::max(value.width(), 1U);
    return is_signed ? std::to_string(static_cast<std::int64_t>(value.low64() << spare) >> spare)
                     : std::to_string(value.low64());
}

} // namespace

std::string string_literal(std::string_view letters) {
    std::string text = "\"";
    for (const unsigned char letter : letters) {
        if (letter == '"' || letter == '\\') text += '\\';
        text += letter == '\n'                 ? "\\n"
                : letter < ' ' || letter > '~' ? std::format("\\x{:02x}", letter)
                                               : std::string(1, static_cast<char>(letter));
    }
    return text + '"';
}

std::string time_text(Femtoseconds time) {
    std::string_view unit = "fs";
    for (const std::string_view larger : {"ps", "ns"}) {
        if (time % 1000 != 0) break;
        time /= 1000;
        unit = larger;
    }
    return std::format("{} {}", time, unit);
}

std::uint32_t function_at(const Processes& processes, std::uint32_t pc) {
    const auto next = std::ranges::upper_bound(processes.functions, pc, {}, &machine::Function::first);
    return static_cast<std::uint32_t>(std::max<std::ptrdiff_t>(next - processes.functions.begin(), 1) - 1);
}

void MachineReader::charge(std::uint64_t bytes) const {
    constexpr std::uint64_t most_mebibytes = 1024;
    if ((spent_ += bytes) > most_mebibytes << 20)
        throw Error("a testbench's variable is too large to show or compare: the limit is {} MiB", most_mebibytes);
}

Word MachineReader::word(Word address) const {
    const std::optional<Processes>& processes = design_.netlist.processes;
    if (!processes || address >= machine::heap_limit) return 0;
    const Element& dense = *design_.map.memories[processes->memory];
    return word_of(image_, address < dense.depth ? dense : *design_.map.memories[processes->heap], address);
}

Bits MachineReader::bits(Word address, std::uint32_t width) const {
    charge(width / 8);
    std::vector<Word> words(words_for(width));
    for (Word& each : words) each = word(address++);
    return {width, words, 0};
}

std::string MachineReader::letters(Word handle) const {
    const Word length = handle == 0 ? 0 : word(handle + machine::string_word::length);
    charge(length);
    std::string text(length, '\0');
    for (Word i = 0; i < length; ++i)
        text[i] = static_cast<char>(word(handle + machine::string_word::letters + i / 4) >> i % 4 * 8);
    return text;
}

Bits MachineReader::drawn(DataType::Kind kind, Word handle) const {
    if (kind != DataType::Kind::string) return Bits(word_bits, handle == 0 ? 0 : word(handle));
    constexpr std::size_t most_letters = 1 << 28;
    const std::string text = letters(handle).substr(0, most_letters);
    Bits all(static_cast<std::uint32_t>(8 * std::max<std::size_t>(text.size(), 1)));
    for (std::uint32_t at = 0; const unsigned char letter : std::string(text.rbegin(), text.rend()))
        all.insert(std::exchange(at, at + 8), Bits(8, letter));
    return all;
}

std::string MachineReader::text(const Selection& selected, const Bits& value, const Probe::Part& part) {
    part_ = part ? &part : nullptr;
    return is_plain(selected.type) ? "" : text_of({false, selected.dimensions, selected.type.get()}, value, "");
}

std::string MachineReader::text_of(const Shape& shape, const Bits& value, const std::string& path) {
    const bool is_leaf = shape.dimensions.empty()
                             ? shape.type == nullptr || (shape.type->members.empty() && shape.type->contents.empty())
                             : shape.dimensions[0].packed;
    std::string text = is_leaf ? leaf_text(shape, value) : "'{";
    if (!is_leaf) {
        for (const std::string& item : items_of(shape, value, path))
            text.append(text.size() == 2 ? "" : ", ").append(item);
        text += '}';
    }
    charge(sizeof(std::string) + text.size());
    if (part_ != nullptr) (*part_)(path, text, is_leaf);
    return text;
}

std::string MachineReader::leaf_text(const Shape& shape, const Bits& value) const {
    if (shape.type == nullptr || !shape.dimensions.empty()) return integer_text(value, shape.is_signed);
    if (shape.type->kind == DataType::Kind::real) return std::format("{}", std::bit_cast<double>(value.low64()));
    if (shape.type->kind == DataType::Kind::string) return string_literal(letters(static_cast<Word>(value.low64())));
    if (shape.type->kind == DataType::Kind::event && value.width() == 3 * word_bits) {
        // Above a count of triggers lies one more than the time of the last.
        Femtoseconds time = value.slice(word_bits, 64).low64();
        if (time-- == 0 || !design_.netlist.processes) return "never triggered";
        for (std::uint32_t i = 0; i < std::min(design_.netlist.processes->precision, 17U); ++i) time *= 10;
        return "triggered at " + time_text(time);
    }
    const std::string name = shape.type->name_of(value);
    return name.empty() ? integer_text(value, shape.is_signed) : name;
}

std::vector<std::string> MachineReader::items_of(const Shape& shape, const Bits& value, const std::string& path) {
    std::vector<std::string> items;
    if (!shape.dimensions.empty()) {
        const Dimension& range = shape.dimensions[0];
        const std::int64_t count = std::abs(std::int64_t{range.left} - range.right) + 1;
        const auto width = static_cast<std::uint32_t>(value.width() / count);
        for (std::int64_t i = 0; i < count && width > 0; ++i)
            items.push_back(text_of({shape.is_signed, shape.dimensions.subspan(1), shape.type},
                                    value.slice(static_cast<std::uint32_t>(count - 1 - i) * width, width),
                                    std::format("{}[{}]", path, range.left + (range.left < range.right ? i : -i))));
        return items;
    }
    const DataType& type = *shape.type;
    if (!type.contents.empty()) {
        const auto handle = static_cast<Word>(value.low64());
        if (part_ != nullptr) (*part_)(path + ".size()", std::to_string(drawn(type.kind, handle).low64()), true);
        if (handle == 0) return items;
        return type.kind == DataType::Kind::list ? list_items(type.contents[0], handle, path)
                                                 : entry_items(type, handle, path);
    }
    for (const Member& member : type.members) {
        if (std::uint64_t{member.offset} + member.width > value.width()) continue;
        items.push_back(member.name + ':' +
                        text_of(shape_of(member), value.slice(member.offset, member.width), path + '.' + member.name));
    }
    return items;
}

std::vector<std::string> MachineReader::list_items(const Member& element, Word handle, const std::string& path) {
    constexpr Word header = machine::list_word::slots;
    const auto words = static_cast<Word>(words_for(element.width));
    const Word slots = (std::max(word(handle - 1) >> machine::block_size_shift, header) - header) / words;
    std::vector<std::string> items;
    const Word pins = word(handle + machine::list_word::pins);
    for (Word i = 0, count = std::min(word(handle + machine::list_word::count), slots),
              first = word(handle + machine::list_word::first);
         i < count; ++i) {
        const Word slot = (first + i) % slots;
        const Word pin = pins == 0 ? 0 : word(pins + slot);
        items.push_back(text_of(shape_of(element), bits(pin != 0 ? pin : handle + header + slot * words, element.width),
                                part_ != nullptr ? std::format("{}[{}]", path, i) : ""));
    }
    return items;
}

std::vector<std::string> MachineReader::entry_items(const DataType& type, Word handle, const std::string& path) {
    const Member& element = type.contents[0];
    const Member& key = type.contents[1];
    std::vector<std::string> items;
    std::vector<Word> above;
    for (Word entry = word(handle + machine::array_word::root); entry != 0 || !above.empty();) {
        if (entry != 0) {
            charge(sizeof(entry));
            above.push_back(std::exchange(entry, word(entry + machine::entry_word::children)));
            continue;
        }
        const Word first = above.back() + machine::entry_word::key;
        entry = word(above.back() + machine::entry_word::children + 1);
        above.pop_back();
        const Probe::Part* part = std::exchange(part_, nullptr);
        const std::string name = text_of(shape_of(key), bits(first, key.width), "");
        part_ = part;
        const Bits value = bits(first + static_cast<Word>(words_for(key.width)), element.width);
        items.push_back(name + ':' + text_of(shape_of(element), value, std::format("{}[{}]", path, name)));
    }
    if (const Word fallback = word(handle + machine::array_word::fallback))
        items.push_back("default:" + text_of(shape_of(element), bits(fallback, element.width), path + "[default]"));
    return items;
}

std::vector<MachineReader::Thread> MachineReader::threads() const {
    namespace thread_word = machine::thread_word;
    std::vector<Thread> all;
    if (!design_.netlist.runs_processes()) return all;
    const Processes& processes = *design_.netlist.processes;
    const auto timer_at = [&](Word position) {
        return word(machine::word::timers) + machine::timers_offset + 4 * position;
    };
    const auto due_of = [&](Word item) {
        const Word timer = word(item + thread_word::timer);
        return timer == 0 ? std::nullopt : std::optional(bits(timer_at(timer - 1), 64).low64());
    };
    for (Word item = word(machine::word::threads); item != 0; item = word(item + thread_word::older)) {
        charge(sizeof(Thread));
        Thread thread{.due = due_of(item)};
        Word next = word(item + thread_word::pc);
        for (Word frame = word(item + thread_word::frame); frame != 0 && next < processes.code.size();
             next = word(frame + 1), frame = word(frame)) {
            const machine::Function& function = processes.functions[function_at(processes, next)];
            charge(sizeof(Word) * function.frame_words);
            thread.calls.push_back(next == function.first ? next : next - 1);
            for (Word i = machine::frame_header_words; i < function.frame_words; ++i)
                thread.locals.push_back(word(frame + i));
        }
        if (!thread.calls.empty()) all.push_back(std::move(thread));
    }
    for (Word position = 0; position < std::min(word(machine::word::timers + 1), machine::heap_limit); ++position) {
        const Word item = word(timer_at(position) + 3);
        const Word pc = word(item + machine::assignment_word::pc);
        if ((word(item + thread_word::flags) & machine::is_assignment) == 0 || pc >= processes.code.size()) continue;
        charge(sizeof(Thread));
        const Bits value = bits(item + machine::assignment_word::value, word(item + machine::assignment_word::width));
        all.push_back({{pc}, due_of(item), {value.words().begin(), value.words().end()}});
    }
    return all;
}

} // namespace replay::interp

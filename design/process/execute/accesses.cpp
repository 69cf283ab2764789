// The executor's loads and stores.
#include "design/netlist/display.hpp"
#include "design/process/execute/executor.hpp"

#include <algorithm>

namespace replay::process {
namespace {

using View = Surroundings::View;

/// The entry of a memory that holds a bit, when the array is taken as one run of bits.
std::int64_t entry_holding(const Shape& shape, std::uint64_t bit) {
    const auto position = static_cast<std::int64_t>(bit / shape.entry_width());
    return shape.unpacked[0].left < shape.unpacked[0].right ? shape.depth() - 1 - position : position;
}

/// Calls `visit(entry, offset within it, bits done, width)` for each entry that a range of such bits touches.
template <typename Visit>
void for_entries(const Shape& shape, std::uint64_t offset, std::uint32_t width, const Visit& visit) {
    for (std::uint32_t done = 0; done < width;) {
        const auto within = static_cast<std::uint32_t>((offset + done) % shape.entry_width());
        const std::uint32_t count = std::min(width - done, shape.entry_width() - within);
        visit(entry_holding(shape, offset + done), within, done, count);
        done += count;
    }
}

bool picks_entry(std::span<const Select> path) { return !path.empty() && path[0].step.length == 1; }

} // namespace

void Executor::add_selects(const Frame& frame, std::span<const Step> steps, std::vector<Select>& path) const {
    for (const Step& step : steps) {
        Select& select = path.emplace_back(Select{.step = step});
        if (!step.index) continue;
        const Value& index = frame.values[*step.index];
        if (!terms_.is_constant(index.bits)) {
            select.index = index.bits;
        } else if (index.x || (index.z && terms_.is_constant(index.z))) {
            select.step.bias = step.count;
        } else {
            select.step.bias += terms_.integer(index.bits, step.is_signed);
        }
    }
}

Executor::Location Executor::locate(const Frame& frame, std::uint32_t place) const {
    const Place& code = frame.function.places[place];
    Location location;
    switch (code.root) {
    case Place::Root::variable: location = {&module_.variables[code.index].shape, code.index}; break;
    case Place::Root::local:
        location = {&frame.function.locals[code.index], frame.first_region + code.index, true};
        break;
    case Place::Root::reference: location = frame.references[code.index]; break;
    }
    add_selects(frame, code.steps, location.path);
    return location;
}

Region Executor::region(const Location& location, bool is_deferred) const {
    if (location.is_local) return {location.index, location.shape->element_width};
    return {2 * location.index + (is_deferred ? 1 : 0), location.shape->element_width,
            options_.is_clocked ? Region::Unassigned::held : Region::Unassigned::latched, is_deferred};
}

Value Executor::before(const Region& region, std::uint64_t offset, std::uint32_t width, bool is_partial) {
    if (region.unassigned == Region::Unassigned::unused) return values_.zeros(width);
    const View view = region.id % 2 != 0 ? View::nonblocking : is_partial ? View::partial : View::blocking;
    return surroundings_.read({region.id / 2, offset, width}, view, is_partial ? options_.stores_z : wants_z_);
}

bool Executor::is_memory(const Location& location) const {
    return !location.is_local && !location.shape->unpacked.empty() && surroundings_.is_memory(location.index);
}

Value Executor::load(const Location& location, const Instruction& instruction) {
    const View view = instruction.code == Code::sample ? View::others : View::blocking;
    if (is_memory(location)) return load_memory(location, view);
    wants_z_ = instruction.is_compared || (instruction.is_stored && options_.stores_z);
    const bool is_outside = !location.is_local && (view == View::others || options_.is_time_zero);
    const auto source = [&](std::uint64_t offset, std::uint32_t width) {
        if (is_outside) return surroundings_.read({location.index, offset, width}, view, wants_z_);
        return assignments_.read(path_.state, region(location, false), offset, width);
    };
    const Value value = selects_.read(std::ref(source), location.shape->width(), location.path);
    return {value.bits, wants_z_ ? value.z : Term()};
}

Value Executor::load_memory(const Location& location, View view) {
    const Shape& shape = *location.shape;
    const std::span path(location.path);
    if (picks_entry(path))
        return selects_.read({surroundings_.read_entry(location.index, selects_.number(path[0]), view)},
                             path.subspan(1));
    const auto source = [&](std::uint64_t offset, std::uint32_t width) {
        std::vector<Term> parts;
        for_entries(
            shape, offset, width, [&](std::int64_t entry, std::uint32_t within, std::uint32_t, std::uint32_t count) {
                const Term whole = surroundings_.read_entry(location.index, terms_.constant(word_bits, entry), view);
                parts.push_back(terms_.slice(whole, within, count));
            });
        return Value{terms_.concat(parts)};
    };
    return selects_.read(source, shape.width(), path);
}

void Executor::store(const Location& location, Value value, bool is_deferred) {
    if (!location.is_local) is_at_start_ = false;
    if (!options_.stores_z && !location.is_local) value.z = {};
    if (is_memory(location)) return store_memory(location, value, is_deferred);
    const Region target = region(location, is_deferred);
    const auto write = [&](const PartWrite& part) {
        Value stored = part.value;
        const std::uint32_t width = stored.width();
        if (!location.is_local && surroundings_.write({location.index, part.offset, width}, stored, is_deferred))
            return;
        if (part.mask) {
            wants_z_ = options_.stores_z;
            const Value old = assignments_.read(path_.state, target, part.offset, width);
            const Value kept =
                values_.moved(old, [&](const Term& term) { return terms_.both(term, terms_.invert(part.mask)); });
            stored = {terms_.either(kept.bits, stored.bits),
                      values_.mask(terms_.either(values_.or_zeros(kept.z, width), values_.or_zeros(stored.z, width)))};
        }
        assignments_.write(path_.state, target, part.offset, stored, part.enable);
    };
    if (location.path.empty()) return write({0, value, always});
    const auto takes_mask = [&](std::uint64_t offset, std::uint32_t width) {
        return target.unassigned != Region::Unassigned::latched ||
               assignments_.is_written(path_.state, target, offset, width);
    };
    selects_.write({std::ref(write), std::ref(takes_mask)}, location.shape->width(), location.path, value);
}

void Executor::store_memory(const Location& location, const Value& value, bool is_deferred) {
    const Shape& shape = *location.shape;
    const std::span path(location.path);
    if (picks_entry(path)) {
        std::vector<PartWrite> parts;
        const Selects::Sink sink{[&](const PartWrite& part) { parts.push_back(part); },
                                 [](std::uint64_t, std::uint32_t) { return true; }};
        selects_.write(sink, shape.entry_width(), path.subspan(1), value);
        return store_entry(location, selects_.number(path[0]), std::move(parts), is_deferred);
    }
    const auto write = [&](const PartWrite& part) {
        for_entries(shape, part.offset, part.value.width(),
                    [&](std::int64_t entry, std::uint32_t within, std::uint32_t done, std::uint32_t count) {
                        store_entry(location, terms_.constant(word_bits, entry),
                                    {{within, values_.slice(part.value, done, count), part.enable}}, is_deferred);
                    });
    };
    selects_.write({write, [](std::uint64_t, std::uint32_t) { return false; }}, shape.width(), path, value);
}

/// Parts that do not overlap share one write port.
void Executor::store_entry(const Location& location, const Term& entry, std::vector<PartWrite> parts,
                           bool is_deferred) {
    std::ranges::sort(parts, {}, &PartWrite::offset);
    const Term taken = paths_.condition(path_);
    std::vector<Value> data;
    std::vector<Term> mask;
    std::uint64_t end = 0;
    const auto pad_to = [&](std::uint64_t offset) {
        if (offset == end) return;
        data.push_back(values_.zeros(static_cast<std::uint32_t>(offset - end)));
        mask.push_back(data.back().bits);
    };
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const PartWrite& part = parts[i];
        pad_to(part.offset);
        const Term enabled = terms_.replicate(terms_.both(taken, part.enable), part.value.width());
        data.push_back(part.value);
        mask.push_back(part.mask ? terms_.both(enabled, part.mask) : enabled);
        end = part.offset + part.value.width();
        if (i + 1 < parts.size() && parts[i + 1].offset >= end) continue;
        pad_to(location.shape->entry_width());
        const Value joined = values_.concat(data);
        surroundings_.write_entry(location.index, entry, joined, terms_.concat(mask), is_deferred);
        data.clear();
        mask.clear();
        end = 0;
    }
}

void Executor::load_file(const Frame& frame, const Instruction& instruction) {
    if (!options_.is_time_zero) throw Declined{};
    const FileLoad& file = frame.function.files[instruction.index];
    const auto operand = [&](std::size_t index) { return frame.values[instruction.operands[index]].bits; };
    MemoryLoad load{.radix = file.is_hex ? Radix::hexadecimal : Radix::binary,
                    .width = static_cast<std::uint32_t>(file.dimensions.back().stride),
                    .first = terms_.integer(operand(1), true),
                    .last = terms_.integer(operand(2), true)};
    const Step& rows = file.dimensions[0];
    load.words_per_address = rows.stride / load.width;
    for (const std::int64_t address : {load.first, load.last})
        if (address + rows.bias < 0 || address + rows.bias >= rows.count)
            throw Refusal{"the start and end addresses must be within the memory"};

    Location location = locate(frame, file.place);
    const std::string name = format_value("%0s", terms_.bits(operand(0)), false);
    const std::size_t outer = location.path.size();
    if (outer == 0 && is_memory(location) && location.shape->entry_width() == load.width &&
        surroundings_.load_entries(location.index, rows.bias, name, load, instruction.origin)) {
        is_at_start_ = false;
        return;
    }
    for (const Step& dimension : file.dimensions) location.path.push_back({dimension});
    const auto store_word = [&](std::int64_t address, std::uint64_t word_in_row, const MemoryWord& word) {
        location.path[outer].step.bias = address + rows.bias;
        for (std::size_t i = location.path.size() - 1; i > outer; --i) {
            Step& step = location.path[i].step;
            step.bias = static_cast<std::int64_t>(word_in_row % step.count);
            word_in_row /= step.count;
        }
        store(location, {terms_.constant(word.value(load.width))}, false);
    };
    surroundings_.load_file(name, load, instruction.origin, store_word);
}

} // namespace replay::process

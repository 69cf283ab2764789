#include "design/process/execute/selects.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace replay::process {
namespace {

std::uint32_t bits_to_hold(std::uint64_t number) { return static_cast<std::uint32_t>(std::bit_width(number)); }

/// How many elements of a part-select can lie below the lower bound while one is still within it.
std::uint32_t overhang(const Step& step) { return step.is_signed || step.bias < 0 ? step.length - 1 : 0; }

/// How many values from 0 up a number can take, to a limit.
std::uint64_t reach(const Term& number, std::uint64_t limit) {
    return number.width > word_bits ? limit : std::min(limit, std::uint64_t{1} << number.width);
}

/// Whole elements are chosen by multiplexers, and bits and part-selects by shifts.
bool is_element(const Step& step) { return step.length == 1 && step.stride > 1; }

} // namespace

Selects::Window Selects::Window::within(const Step& step, std::int64_t first) const {
    const std::int64_t count = step.count;
    const std::int64_t length = step.length;
    const auto stride = static_cast<std::int64_t>(step.stride);
    const std::int64_t position = std::clamp(step.ascending ? count - length - first : first, -length, count);
    const std::int64_t start = offset + position * stride;
    return {start, length * stride, std::max(low, start), std::min(high, start + length * stride)};
}

Selects::Window Selects::Window::along(Path& path) const {
    Window window = *this;
    for (; !path.empty() && !path[0].index; path = path.subspan(1))
        window = window.within(path[0].step, path[0].step.bias);
    return window;
}

Term Selects::number(const Select& select, std::uint32_t shift) const {
    const Step& step = select.step;
    const std::int64_t bias = step.bias + shift;
    if (!select.index) return terms_.constant(Term::small_bits, bias);
    if (bias == 0 && !step.is_signed) return select.index;
    // From 32 bits up a sum may wrap, as no two indices within an array's bounds are 2^32 apart.
    const std::uint32_t needed = bits_to_hold(static_cast<std::uint64_t>(std::abs(bias)) + step.count + step.length);
    const std::uint32_t width =
        std::max(select.index.width, std::min(word_bits, std::max(select.index.width, needed) + 2));
    return terms_.binary(Op::add, terms_.resize(select.index, width, step.is_signed), terms_.constant(width, bias));
}

Selects::Distance Selects::distance(const Select& select) const {
    const Step& step = select.step;
    const std::uint32_t shift = overhang(step);
    Term position = number(select, shift);
    if (step.ascending) {
        const std::uint32_t width = std::max(position.width, bits_to_hold(std::uint64_t{step.count} + step.length) + 1);
        position = terms_.binary(Op::subtract, terms_.constant(width, std::int64_t{step.count} - 1 + shift),
                                 terms_.resize(position, width));
    }
    const std::uint32_t width = position.width + bits_to_hold(step.stride - 1);
    const Term stride = terms_.constant(width, static_cast<std::int64_t>(step.stride));
    return {terms_.binary(Op::multiply, terms_.resize(position, width), stride),
            static_cast<std::uint32_t>((step.ascending ? step.length - 1 : shift) * step.stride)};
}

Value Selects::read(const Source& source, const Window& window) const {
    const auto size = [](std::int64_t bits) { return static_cast<std::uint32_t>(bits); };
    if (window.low >= window.high) return values_.zeros(size(window.width));
    const Value inside = source(static_cast<std::uint64_t>(window.low), size(window.high - window.low));
    if (inside.width() == window.width) return inside;
    return values_.concat(std::array{values_.zeros(size(window.low - window.offset)), inside,
                                     values_.zeros(size(window.offset + window.width - window.high))});
}

Value Selects::table(std::vector<Value> entries, const Term& number) const {
    const std::size_t count = entries.size();
    for (std::uint32_t bit = 0; entries.size() > 1; ++bit) {
        const Term select = terms_.slice(number, bit, 1);
        for (std::size_t i = 0; i < entries.size(); i += 2)
            entries[i / 2] = i + 1 == entries.size() ? entries[i] : values_.mux(select, entries[i], entries[i + 1]);
        entries.resize((entries.size() + 1) / 2);
    }
    if (reach(number, count + 1) <= count) return entries[0];
    const Term in_range =
        terms_.binary(Op::less, number, terms_.constant(number.width, static_cast<std::int64_t>(count)));
    return values_.mux(in_range, values_.zeros(entries[0].width()), entries[0]);
}

Value Selects::read(const Source& source, std::uint64_t width, Path path) const {
    const auto total = static_cast<std::int64_t>(width);
    const Window window = Window{0, total, 0, total}.along(path);
    if (path.empty()) return read(source, window);
    const Step& step = path[0].step;
    Path rest = path.subspan(1);
    if (is_element(step)) {
        const Term element = number(path[0]);
        std::vector<Value> entries(reach(element, step.count));
        for (std::int64_t first = 0; Value& entry : entries) {
            rest = path.subspan(1);
            entry = read(source, window.within(step, first++).along(rest));
        }
        return read(table(std::move(entries), element), rest);
    }
    const Distance by = distance(path[0]);
    const auto wanted = static_cast<std::uint32_t>(step.length * step.stride);
    Value whole = read(source, window);
    whole.x = {};
    const auto shift = [&](const Term& term) {
        const Term padded = terms_.concat({terms_.constant(by.padding, 0), term});
        return terms_.resize(terms_.binary(Op::shift_right, padded, by.bits), wanted);
    };
    return read(values_.moved(whole, shift), rest);
}

Value Selects::read(const Value& whole, Path path) const {
    if (path.empty()) return whole;
    const auto source = [&](std::uint64_t offset, std::uint32_t width) {
        return values_.slice(whole, static_cast<std::uint32_t>(offset), width);
    };
    return read(source, whole.width(), path);
}

void Selects::write(const Sink& sink, std::uint64_t width, Path path, const Value& value) const {
    const auto total = static_cast<std::int64_t>(width);
    write(sink, {0, total, 0, total}, path, value, always);
}

void Selects::write(const Sink& sink, Window window, Path path, const Value& value, const Term& enable) const {
    window = window.along(path);
    if (window.low >= window.high || enable == never) return;
    const auto low = static_cast<std::uint64_t>(window.low);
    const auto skipped = static_cast<std::uint32_t>(window.low - window.offset);
    const auto width = static_cast<std::uint32_t>(window.high - window.low);
    if (path.empty()) return sink.write({low, values_.slice(value, skipped, width), enable});

    const Step& step = path[0].step;
    if (!is_element(step) && path.size() == 1 && sink.takes_mask(low, width)) {
        const Distance by = distance(path[0]);
        const auto shift = [&](const Term& term) {
            const Term wide = terms_.resize(term, by.padding + static_cast<std::uint32_t>(window.width));
            return terms_.slice(terms_.binary(Op::shift_left, wide, by.bits), by.padding + skipped, width);
        };
        const Value placed = values_.moved({value.bits, value.z}, shift);
        return sink.write({low, placed, enable, shift(terms_.ones(value.width()))});
    }
    const std::uint32_t shift = overhang(step);
    const Term element = number(path[0], shift);
    const auto positions = static_cast<std::int64_t>(reach(element, std::uint64_t{step.count} + shift));
    for (std::int64_t position = 0; position < positions; ++position) {
        const Term here = terms_.both(enable, terms_.equals(element, position));
        write(sink, window.within(step, position - shift), path.subspan(1), value, here);
    }
}

} // namespace replay::process

#include "design/process/link/messages.hpp"

#include "design/netlist/display.hpp"

#include <format>

namespace replay::process {
namespace {

void add_plain(Emit& emit, std::string_view text) {
    for (const char letter : text) emit.format.append(letter == '%' ? 2 : 1, letter);
}

/// The value times 10^shift, to the nearest, in 64 bits.
Term scaled(Terms& terms, const Term& value, bool is_signed, std::int64_t shift) {
    constexpr std::int64_t largest = 18;
    const auto factor =
        static_cast<std::int64_t>(power_of_ten(static_cast<std::uint32_t>(std::min(std::abs(shift), largest))));
    const Term wide = terms.resize(value, 64, is_signed);
    if (shift >= 0) return terms.binary(Op::multiply, wide, terms.constant(64, factor));
    return terms.binary(Op::divide, terms.binary(Op::add, wide, terms.constant(64, factor / 2)),
                        terms.constant(64, factor));
}

} // namespace

std::string scope_of(const Hierarchy& hierarchy, std::uint32_t instance, const Message& message) {
    return join_path(hierarchy.instances[hierarchy.follow(instance, message.route)].path, message.scope);
}

std::string full_scope_of(const Hierarchy& hierarchy, std::uint32_t instance, const Message& message) {
    const Design& design = hierarchy.design;
    return join_path(message.route.to_packages ? "" : design.modules[design.top].name,
                     scope_of(hierarchy, instance, message));
}

Bits printed_scope_of(const Hierarchy& hierarchy, std::uint32_t instance, const Message& message) {
    return text_bits((has_harness(hierarchy.design) ? "TOP." : "") + full_scope_of(hierarchy, instance, message));
}

/// Constant strings, such as that of %m, go into the format and cost no room in the ring.
Term set_text(Emit& emit, const Hierarchy& hierarchy, std::uint32_t instance, const Message& message,
              std::span<const Term> values, Terms& terms) {
    const Design& design = hierarchy.design;
    std::vector<Term> payload;
    const auto add_field = [&](const Term& value, const std::string& specifier, bool is_signed) {
        emit.format += specifier;
        emit.fields.push_back({std::format("value{}", payload.size()), value.width, is_signed});
        payload.push_back(value);
    };
    auto value = values.begin();
    for (const MessagePart& part : message.parts) {
        add_plain(emit, part.text);
        if (part.kind == MessagePart::Kind::path) {
            add_plain(emit, format_value(part.specifier, printed_scope_of(hierarchy, instance, message), false));
        } else if (part.kind == MessagePart::Kind::value) {
            if (terms.is_constant(*value) && part.specifier.ends_with('s'))
                add_plain(emit, format_value(part.specifier, terms.bits(*value), false));
            else
                add_field(*value, part.specifier, part.is_signed);
            ++value;
        } else if (part.kind != MessagePart::Kind::none) {
            const TimeFormat form = part.kind == MessagePart::Kind::time
                                        ? design.time_format.value_or(TimeFormat{.exponent = design.precision})
                                        : TimeFormat{.exponent = part.unit, .decimals = part.decimals};
            const std::int64_t exponent = part.exponent == at_precision ? design.precision : part.exponent;
            const std::size_t columns = part.columns.value_or(form.columns);
            add_field(scaled(terms, *value++, part.is_signed, exponent - form.exponent + form.decimals),
                      std::format("%{}.{}f", columns - std::min(columns, form.suffix.size()), form.decimals), false);
            add_plain(emit, form.suffix);
        }
    }
    return terms.concat(payload);
}

} // namespace replay::process

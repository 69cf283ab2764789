#include "frontend/verilog/prepare/types.hpp"

#include "design/netlist/display.hpp"

#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/AllTypes.h>

namespace replay {
namespace {

void put_integer(process::Constant& whole, std::uint32_t offset, std::uint32_t width, const slang::SVInt& given) {
    const slang::SVInt value = given.getBitWidth() == width ? given : given.resize(width);
    const std::size_t count = (width + 63) / 64;
    const auto plane = [&](std::size_t first) {
        std::vector<Word> words(2 * count);
        std::memcpy(words.data(), value.getRawPtr() + first, count * sizeof(std::uint64_t));
        return Bits(width, words);
    };
    whole.value.insert(offset, plane(0));
    if (!value.hasUnknown()) return;
    // slang marks unknown bits in a second plane, and of those has 1 for z in the first.
    const Bits unknown = plane(count);
    for (std::uint32_t bit = 0; bit < width; ++bit) {
        if (!unknown.bit(bit)) continue;
        Bits& mask = whole.value.bit(offset + bit) ? whole.z : whole.x;
        if (mask.width() == 0) mask = Bits(whole.value.width());
        mask.set_bit(offset + bit, true);
        whole.value.set_bit(offset + bit, false);
    }
}

void put_value(process::Constant& whole, std::uint32_t offset, const slang::ConstantValue& value,
               const ast::Type& type) {
    const auto width = static_cast<std::uint32_t>(stored_width(type));
    if (type.isFloating())
        return whole.value.insert(offset,
                                  Bits(width, std::bit_cast<std::uint64_t>(double{value.convertToReal().real()})));
    if (!value.isUnpacked()) return put_integer(whole, offset, width, value.convertToInt().integer());
    offset += width;
    for (std::size_t index = 0; const slang::ConstantValue& element : value.elements()) {
        const ast::Type& inner =
            type.isUnpackedStruct() ? fields_of(type)[index++]->getType() : *type.getArrayElementType();
        put_value(whole, offset -= static_cast<std::uint32_t>(stored_width(inner)), element, inner);
    }
}

std::uint64_t width_of_fields(const ast::Type& owner, std::size_t first) {
    const std::uint64_t unit = has_handles(owner) ? word_bits : 1;
    std::uint64_t width = 0;
    for (const ast::FieldSymbol* field : fields_of(owner).subspan(first))
        width += (stored_width(field->getType()) + unit - 1) / unit * unit;
    return width;
}

} // namespace

bool is_container(const ast::Type& type) { return type.isUnpackedArray() && !type.hasFixedRange(); }

std::span<const ast::FieldSymbol* const> fields_of(const ast::Type& unpacked) {
    const ast::Type& type = unpacked.getCanonicalType();
    return type.isUnpackedUnion() ? type.as<ast::UnpackedUnionType>().fields
                                  : type.as<ast::UnpackedStructType>().fields;
}

bool holds(const ast::Type& type, bool (*test)(const ast::Type&)) {
    if (test(type)) return true;
    if (type.isUnpackedArray()) return holds(*type.getArrayElementType(), test);
    return type.isUnpackedStruct() &&
           std::ranges::any_of(fields_of(type), [&](const auto* field) { return holds(field->getType(), test); });
}

bool has_containers(const ast::Type& type) { return holds(type, is_container); }

bool has_handles(const ast::Type& type) {
    return holds(type, [](const ast::Type& part) { return part.isString() || is_container(part); });
}

bool is_plain(const ast::Type& type) {
    return !holds(type, [](const ast::Type& part) {
        return !part.isIntegral() && !part.isUnpackedStruct() && !(part.isUnpackedArray() && part.hasFixedRange());
    });
}

machine::Kind kind_of(const ast::Type& type) {
    if (type.isString()) return machine::Kind::string;
    if (type.isFloating()) return machine::Kind::real;
    return type.isSigned() ? machine::Kind::signed_bits : machine::Kind::bits;
}

std::uint64_t stored_width(const ast::Type& type) {
    if (type.isIntegral()) return type.getBitWidth();
    if (type.isFloating() || type.isCHandle() || type.isVirtualInterface()) return real_bits;
    if (type.isUnpackedUnion()) {
        std::uint64_t widest = 0;
        for (const ast::FieldSymbol* field : fields_of(type)) widest = std::max(widest, stored_width(field->getType()));
        return widest;
    }
    if (type.isString() || is_container(type)) return handle_bits;
    if (type.isEvent()) return event_bits;
    if (type.isUnpackedArray()) return type.getFixedRange().fullWidth() * stored_width(*type.getArrayElementType());
    return type.isUnpackedStruct() ? width_of_fields(type, 0) : type.getBitstreamWidth();
}

const ast::Type& element_type(const ast::Type& type) {
    const ast::Type* inner = &type;
    while (inner->isUnpackedArray() && inner->hasFixedRange()) inner = inner->getArrayElementType();
    return *inner;
}

std::string_view type_refusal(const ast::Type& type) {
    const ast::Type& inner = element_type(type);
    if (inner.isTaggedUnion()) return "a tagged union cannot be simulated; use a struct with an enum";
    if (inner.isUnpackedUnion())
        for (const ast::FieldSymbol* field : fields_of(inner))
            if (has_handles(field->getType())) return "a union cannot hold a string or a container; use a struct";
    if (inner.isIntegral() || inner.isFloating() || inner.isString() || inner.isEvent() || inner.isCHandle() ||
        inner.isVirtualInterface())
        return {};
    if (inner.isUnpackedStruct() || inner.isUnpackedUnion()) {
        for (const ast::FieldSymbol* field : fields_of(inner))
            if (const std::string_view refusal = type_refusal(field->getType()); !refusal.empty()) return refusal;
        return {};
    }
    if (is_container(inner)) {
        const ast::Type* key = inner.getAssociativeIndexType();
        if (key != nullptr && !type_refusal(*key).empty()) return type_refusal(*key);
        if (key != nullptr && has_containers(*key)) return "a queue or a dynamic array cannot be a key; use a string";
        if (inner.isQueue() && inner.getArrayElementType()->isEvent())
            return "a queue cannot hold events; use an array";
        return type_refusal(*inner.getArrayElementType());
    }
    if (inner.isCovergroup()) return "covergroups cannot be simulated; use cover statements";
    if (inner.isClass() || inner.isNull()) return "classes cannot be simulated; use structs, queues and tasks";
    return "a value of this type cannot be simulated; use a vector, a struct or a fixed array";
}

std::uint32_t width_of(const ast::Type& type, slang::SourceLocation location) {
    if (type.isError()) throw Untranslatable{location};
    if (const std::string_view refusal = type_refusal(type); !refusal.empty())
        throw Untranslatable{location, std::string(refusal)};
    // Enough for any array that slang accepts as a whole to be filled or copied at time zero.
    constexpr std::uint64_t widest = std::uint64_t{1} << 31;
    const std::uint64_t width = stored_width(type);
    if (width > widest)
        throw Untranslatable{location, std::format("this value has {} bits, and the limit is {}", width, widest)};
    return static_cast<std::uint32_t>(width);
}

bool is_large_array(const ast::Type& type) {
    return type.getCanonicalType().kind == ast::SymbolKind::FixedSizeUnpackedArrayType &&
           type.getBitstreamWidth() > std::uint64_t{8} << 20;
}

process::Shape shape_of(const ast::Type& type) {
    process::Shape shape;
    const ast::Type* inner = &type;
    for (; inner != &element_type(type); inner = inner->getArrayElementType())
        shape.unpacked.push_back(
            {.left = inner->getFixedRange().left, .right = inner->getFixedRange().right, .packed = false});
    shape.element_width = static_cast<std::uint32_t>(stored_width(*inner));
    return shape;
}

std::uint32_t field_offset(const ast::Type& owner, const ast::Symbol& field) {
    const auto& own = field.as<ast::FieldSymbol>();
    if (owner.isUnpackedUnion()) return 0;
    if (!owner.isUnpackedStruct()) return static_cast<std::uint32_t>(own.bitOffset);
    return static_cast<std::uint32_t>(width_of_fields(owner, own.fieldIndex + 1));
}

process::Constant to_constant(const slang::ConstantValue& value, const ast::Type& type) {
    process::Constant constant{.value = Bits(static_cast<std::uint32_t>(stored_width(type)))};
    put_value(constant, 0, value, type);
    return constant;
}

process::Constant text_constant(std::string_view text) { return {.value = text_bits(text)}; }

std::uint32_t exponent_of(const slang::TimeScaleValue& time) {
    const auto digits = static_cast<int>(std::to_string(static_cast<int>(time.magnitude)).size());
    return static_cast<std::uint32_t>(
        3 * (static_cast<int>(slang::TimeUnit::Femtoseconds) - static_cast<int>(time.unit)) + digits - 1);
}

std::uint32_t TypeTable::describe(const ast::Type& type, process::Variable& variable) {
    variable.shape = shape_of(type);
    const ast::Type* inner = &element_type(type);
    variable.is_signed = inner->isSigned();
    variable.has_handles = has_handles(*inner);
    if (inner->isSimpleBitVector()) {
        const slang::ConstantRange range = inner->getFixedRange();
        variable.numbering = {range.lower(), range.left < range.right};
    }
    for (; inner->isPackedArray(); inner = inner->getArrayElementType())
        variable.packed.push_back({.left = inner->getFixedRange().left, .right = inner->getFixedRange().right});
    const Described element = described(inner->getCanonicalType());
    variable.type = element.type;
    return element.depth;
}

TypeTable::Described TypeTable::described(const ast::Type& type) {
    using enum DataType::Kind;
    DataType described{.kind = type.isFloating()           ? real
                               : type.isEvent()            ? event
                               : type.isString()           ? string
                               : type.isAssociativeArray() ? entries
                               : is_container(type)        ? list
                                                           : bits};
    if (described.kind == bits && !type.isEnum() && !type.isStruct() && !type.isUnion()) return {};
    if (const auto known = known_.find(&type); known != known_.end()) return known->second;
    std::uint32_t depth = 1;
    const auto member_of = [&](std::string_view name, std::uint32_t offset, const ast::Type& own) {
        process::Variable part;
        if (const std::uint32_t inner = describe(own, part); inner < DataType::deepest)
            depth = std::max(depth, inner + 1);
        else
            part.type = nullptr;
        std::vector<Dimension> dimensions = part.shape.unpacked;
        dimensions.insert(dimensions.end(), part.packed.begin(), part.packed.end());
        const auto width = static_cast<std::uint32_t>(std::max<std::uint64_t>(part.shape.width(), 1));
        return Member{std::string(name), offset, width, part.is_signed, dimensions, part.type};
    };
    if (described.kind >= list) described.contents.push_back(member_of("", 0, *type.getArrayElementType()));
    if (described.kind == entries) {
        const ast::Type* key = type.getAssociativeIndexType();
        described.contents.push_back(key != nullptr ? member_of("", 0, *key) : Member{.width = wildcard_bits});
    }
    if (described.kind != bits) return known_[&type] = {share(std::move(described)), depth};
    for (const ast::Symbol& member : type.as<ast::Scope>().members()) {
        if (const auto* name = member.as_if<ast::EnumValueSymbol>(); name != nullptr && !name->getValue().hasUnknown())
            described.enumerators.push_back({std::string(name->name), to_constant(name->getValue(), type).value});
        if (const auto* field = member.as_if<ast::FieldSymbol>())
            described.members.push_back(member_of(field->name, field_offset(type, *field), field->getType()));
    }
    return known_[&type] = {share(std::move(described)), depth};
}

} // namespace replay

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
    const auto width = static_cast<std::uint32_t>(type.getBitstreamWidth());
    if (!value.isUnpacked()) return put_integer(whole, offset, width, value.convertToInt().integer());
    offset += width;
    for (std::size_t index = 0; const slang::ConstantValue& element : value.elements()) {
        const ast::Type& inner = type.isUnpackedStruct()
                                     ? type.getCanonicalType().as<ast::UnpackedStructType>().fields[index++]->getType()
                                     : *type.getArrayElementType();
        put_value(whole, offset -= static_cast<std::uint32_t>(inner.getBitstreamWidth()), element, inner);
    }
}

} // namespace

const ast::Type& element_type(const ast::Type& type) {
    const ast::Type* inner = &type;
    while (inner->isUnpackedArray() && inner->hasFixedRange()) inner = inner->getArrayElementType();
    return *inner;
}

std::string_view type_refusal(const ast::Type& type) {
    const ast::Type& inner = element_type(type);
    if (inner.isTaggedUnion() || inner.isUnpackedUnion()) return "only packed unions without tags can be simulated";
    if (inner.isIntegral()) return {};
    if (inner.isUnpackedStruct()) {
        for (const ast::FieldSymbol* field : inner.getCanonicalType().as<ast::UnpackedStructType>().fields)
            if (const std::string_view refusal = type_refusal(field->getType()); !refusal.empty()) return refusal;
        return {};
    }
    if (inner.isFloating()) return "real numbers can be used only in constants; use fixed-point integers";
    if (inner.isString() || inner.isDynamicallySizedArray())
        return "strings, queues and dynamic arrays cannot be simulated; use a vector or a fixed array";
    if (inner.isEvent()) return "named events cannot be simulated; use a signal that a clocked block tests";
    if (inner.isCovergroup()) return "covergroups cannot be simulated; use cover statements";
    if (inner.isClass() || inner.isNull())
        return "classes cannot be simulated; write the testbench as a clocked module, or replay its VCD";
    if (inner.isVirtualInterface()) return "virtual interfaces cannot be simulated; pass the interface through a port";
    return "a value of this type cannot be simulated; use a vector, a struct or a fixed array";
}

std::uint32_t width_of(const ast::Type& type, slang::SourceLocation location) {
    if (type.isError()) throw Untranslatable{location};
    if (const std::string_view refusal = type_refusal(type); !refusal.empty())
        throw Untranslatable{location, std::string(refusal)};
    // Enough for any array that slang accepts as a whole to be filled or copied at time zero.
    constexpr std::uint64_t widest = std::uint64_t{1} << 31;
    const std::uint64_t width = type.getBitstreamWidth();
    if (width > widest)
        throw Untranslatable{location, std::format("this value has {} bits, and the limit is {}", width, widest)};
    return static_cast<std::uint32_t>(width);
}

process::Shape shape_of(const ast::Type& type) {
    process::Shape shape;
    const ast::Type* inner = &type;
    for (; inner->isUnpackedArray(); inner = inner->getArrayElementType())
        shape.unpacked.push_back(
            {.left = inner->getFixedRange().left, .right = inner->getFixedRange().right, .packed = false});
    shape.element_width = static_cast<std::uint32_t>(inner->getBitstreamWidth());
    return shape;
}

std::uint32_t field_offset(const ast::Type& owner, const ast::Symbol& field) {
    const auto& own = field.as<ast::FieldSymbol>();
    if (!owner.isUnpackedStruct()) return static_cast<std::uint32_t>(own.bitOffset);
    std::uint64_t offset = 0;
    for (const ast::FieldSymbol* later :
         owner.getCanonicalType().as<ast::UnpackedStructType>().fields.subspan(own.fieldIndex + 1))
        offset += later->getType().getBitstreamWidth();
    return static_cast<std::uint32_t>(offset);
}

process::Constant to_constant(const slang::ConstantValue& value, const ast::Type& type) {
    process::Constant constant{.value = Bits(static_cast<std::uint32_t>(type.getBitstreamWidth()))};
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
    if (!type.isEnum() && !type.isStruct() && !type.isUnion()) return {};
    if (const auto known = known_.find(&type); known != known_.end()) return known->second;
    DataType described;
    std::uint32_t depth = 1;
    for (const ast::Symbol& member : type.as<ast::Scope>().members()) {
        if (const auto* name = member.as_if<ast::EnumValueSymbol>(); name != nullptr && !name->getValue().hasUnknown())
            described.enumerators.push_back({std::string(name->name), to_constant(name->getValue(), type).value});
        const auto* field = member.as_if<ast::FieldSymbol>();
        if (field == nullptr) continue;
        process::Variable part;
        if (const std::uint32_t inner = describe(field->getType(), part); inner < DataType::deepest)
            depth = std::max(depth, inner + 1);
        else
            part.type = nullptr;
        std::vector<Dimension> dimensions = part.shape.unpacked;
        dimensions.insert(dimensions.end(), part.packed.begin(), part.packed.end());
        described.members.push_back({std::string(field->name), field_offset(type, *field),
                                     static_cast<std::uint32_t>(part.shape.width()), part.is_signed, dimensions,
                                     part.type});
    }
    return known_[&type] = {std::make_shared<const DataType>(std::move(described)), depth};
}

} // namespace replay

// The C types of IEEE 1800, annex H.
#include "frontend/verilog/prepare/dpi_types.hpp"

#include <slang/ast/symbols/SubroutineSymbols.h>
#include <slang/ast/symbols/VariableSymbols.h>
#include <slang/ast/types/AllTypes.h>
#include <slang/syntax/AllSyntax.h>

namespace replay {
namespace {

using DpiKind = DpiType::Kind;

DpiType integral_row(const ast::Type& type) {
    if (type.isEnum()) return integral_row(type.as<ast::EnumType>().baseType.getCanonicalType());
    if (type.isScalar()) return {type.isFourState() ? DpiKind::logic : DpiKind::bit};
    if (type.isPredefinedInteger() && !type.isFourState())
        return {type.isSigned() ? DpiKind::signed_integer : DpiKind::unsigned_integer, type.getBitWidth()};
    return {type.isFourState() ? DpiKind::logic_vector : DpiKind::bit_vector, type.getBitWidth()};
}

void add_rows(const ast::Type& given, slang::SourceLocation location, std::vector<DpiType>& rows) {
    const ast::Type& type = given.getCanonicalType();
    if (type.isError()) throw Untranslatable{location};
    if (type.isIntegral()) return rows.push_back(integral_row(type));
    if (type.isFloating())
        return rows.push_back({type.getBitWidth() == real_bits ? DpiKind::real : DpiKind::shortreal});
    if (type.isCHandle()) return rows.push_back({DpiKind::chandle});
    if (type.isString()) return rows.push_back({DpiKind::string});
    if (const auto* open = type.as_if<ast::DPIOpenArrayType>(); open != nullptr && open->isPacked)
        return rows.push_back({open->elementType.isFourState() ? DpiKind::logic_vector : DpiKind::bit_vector});
    if (type.isUnpackedStruct()) {
        rows.push_back({DpiKind::structure, static_cast<std::uint32_t>(fields_of(type).size())});
        for (const ast::FieldSymbol* field : fields_of(type)) add_rows(field->getType(), location, rows);
        return;
    }
    if (!type.isUnpackedArray() || !type.hasFixedRange())
        throw Untranslatable{location, std::format("DPI has no C type for '{}'", given.toString())};
    rows.push_back({DpiKind::array, type.getFixedRange().width()});
    add_rows(*type.getArrayElementType(), location, rows);
}

DpiArgument argument_of(const ast::FormalArgumentSymbol& formal) {
    DpiArgument argument{.is_read = formal.direction != ast::ArgumentDirection::Out,
                         .is_written = formal.direction != ast::ArgumentDirection::In};
    const ast::Type* type = &formal.getType();
    if (is_open_array(*type)) {
        argument.type.push_back({DpiKind::open_array});
        for (; within_dimension(*type) != nullptr; type = within_dimension(*type)) ++argument.type[0].size;
    }
    add_rows(*type, formal.location, argument.type);
    return argument;
}

} // namespace

const ast::Type* within_dimension(const ast::Type& formal) {
    const ast::Type& type = formal.getCanonicalType();
    if (const auto* open = type.as_if<ast::DPIOpenArrayType>()) return open->isPacked ? nullptr : &open->elementType;
    return type.isUnpackedArray() ? type.getArrayElementType() : nullptr;
}

bool is_open_array(const ast::Type& formal) {
    for (const ast::Type* type = &formal; type != nullptr; type = within_dimension(*type))
        if (type->getCanonicalType().kind == ast::SymbolKind::DPIOpenArrayType) return true;
    return false;
}

DpiRoutine dpi_routine(const ast::SubroutineSymbol& subroutine, std::string_view export_name) {
    DpiRoutine routine{.name = std::string(export_name),
                       .is_export = !export_name.empty(),
                       .is_task = subroutine.subroutineKind == ast::SubroutineKind::Task,
                       .is_context = subroutine.flags.has(ast::MethodFlags::DPIContext)};
    if (!routine.is_export)
        routine.name = subroutine.getSyntax()->as<syntax::DPIImportSyntax>().c_identifier.valueText();
    if (routine.name.empty()) routine.name = subroutine.name;
    if (!subroutine.getReturnType().isVoid()) {
        std::vector<DpiType> rows;
        add_rows(subroutine.getReturnType(), subroutine.location, rows);
        routine.result = rows[0];
    }
    for (const ast::FormalArgumentSymbol* formal : subroutine.getArguments())
        routine.arguments.push_back(argument_of(*formal));
    if (!is_valid(Boundary{.routines = {routine}}))
        throw Untranslatable{subroutine.location,
                             std::format("DPI cannot pass the result or the arguments of '{}' to C", subroutine.name)};
    return routine;
}

} // namespace replay

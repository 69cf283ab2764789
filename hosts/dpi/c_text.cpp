#include "hosts/dpi/c_text.hpp"

#include "hosts/dpi/c_values.hpp"

#include <format>
#include <set>

namespace replay::dpi {
namespace {

/// Of an array, that of its elements.
std::string c_type(DpiTypes type) {
    using enum DpiType::Kind;
    static constexpr std::array integers{"char", "short", "int", "long long"};
    switch (type[0].kind) {
    case signed_integer: return integers.at(std::countr_zero(type[0].size / 8));
    case unsigned_integer: return std::string("unsigned ") + integers.at(std::countr_zero(type[0].size / 8));
    case real: return "double";
    case shortreal: return "float";
    case chandle: return "void*";
    case string: return "const char*";
    case bit: return "svBit";
    case logic: return "svLogic";
    case bit_vector: return "svBitVecVal";
    case logic_vector: return "svLogicVecVal";
    case array: return c_type(type.subspan(1));
    default: return "void";
    }
}

std::string parameter_type(const DpiArgument& argument) {
    if (argument.type[0].kind == DpiType::Kind::open_array) return "const svOpenArrayHandle";
    const std::string type = c_type(argument.type);
    if (is_passed_by_value(argument)) return type;
    return (argument.is_written || type.starts_with("const") ? "" : "const ") + type + "*";
}

std::string result_type(const DpiRoutine& routine) { return routine.is_task ? "int" : c_type({&routine.result, 1}); }

std::string prototype(const DpiRoutine& routine) {
    std::string parameters;
    for (std::size_t i = 0; const DpiArgument& argument : routine.arguments)
        parameters += std::format("{}{} replay_{}", parameters.empty() ? "" : ", ", parameter_type(argument), i++);
    return std::format("{} {}({})", result_type(routine), routine.name, parameters.empty() ? "void" : parameters);
}

std::string with_c_linkage(const std::string& text) {
    return "#include \"svdpi.h\"\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n" + text +
           "#ifdef __cplusplus\n}\n#endif\n";
}

} // namespace

std::string declarations(const Boundary& boundary) {
    std::string text;
    for (const DpiRoutine& routine : boundary.routines) text += prototype(routine) + ";\n";
    return with_c_linkage(text);
}

std::string export_stubs(const Boundary& boundary) {
    std::string text = "void replay_dpi_export(unsigned long long, void**, void*);\n";
    std::set<std::string> defined;
    for (const DpiRoutine& routine : boundary.routines) {
        if (!routine.is_export || !defined.insert(routine.name).second) continue;
        std::string addresses;
        for (std::size_t i = 0; const DpiArgument& argument : routine.arguments)
            addresses += std::format("(void*){}replay_{}, ", is_passed_by_value(argument) ? "&" : "", i++);
        const bool is_void = result_type(routine) == "void";
        text += std::format("{} {{\n    void* replay_arguments[] = {{{}0}};\n    {} replay_result = 0;\n"
                            "    replay_dpi_export({}ull, replay_arguments, &replay_result);\n{}}}\n",
                            prototype(routine), addresses, is_void ? "int" : result_type(routine), routine.key(),
                            is_void ? "" : "    return replay_result;\n");
    }
    return with_c_linkage(text);
}

} // namespace replay::dpi

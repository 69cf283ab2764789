#include "hosts/verilator/model_files.hpp"

#include "design/file/design_file.hpp"
#include "design/netlist/reserved_names.hpp"
#include "hosts/dpi/c_text.hpp"
#include "hosts/verilator/cpp_text.hpp"
#include "hosts/verilator/public_modules.hpp"
#include "support/digest.hpp"
#include "support/installation.hpp"

#include <set>

namespace replay::verilator {
namespace {

constexpr std::string_view notice = "// Written by replay-verilator.\n";

std::string as_header(const std::string& name, const std::string& text) {
    return std::format("{0}#ifndef REPLAY_{1}_H\n#define REPLAY_{1}_H\n\n#include \"verilated.h\"\n\n"
                       "#ifndef REPLAY_VERILATED_H\n#error \"This needs the headers in `replay-verilator --getenv "
                       "VERILATOR_ROOT`/include, and has found Verilator's.\"\n#endif\n\n{2}\n#endif\n",
                       notice, name, text);
}

struct HarnessPort {
    HarnessVariable variable;
    std::string member; ///< Of the root.
    std::int64_t lowest_bit = 0;
    bool is_hidden = false;
};

/// In the order of their pins, of which an array has one for each element.
std::vector<HarnessPort> ports_of(std::span<const HarnessPin> pins, const SignalTable& table) {
    std::vector<HarnessPort> ports;
    for (std::size_t i = 0; i < pins.size(); i += std::max<std::size_t>(ports.back().variable.signals.size(), 1)) {
        const HarnessPin& pin = pins[i];
        if (is_generated_name(pin.name)) {
            ports.push_back({{.width = pin.width}, std::format("replay_pin_{}", i), 0, true});
            continue;
        }
        const std::optional<HarnessVariable> variable = find_variable(table, split_indices(pin.name).array);
        if (!variable) throw Error("the port '{}' is of a type that a harness cannot have; wrap the module", pin.name);
        ports.push_back({*variable, cpp_name(variable->name), table.signals[variable->signals[0]].numbering.lowest});
    }
    return ports;
}

std::string declaration(const HarnessPort& port, std::string_view direction) {
    const HarnessVariable& variable = port.variable;
    if (variable.is_real || !variable.extents.empty()) return std::format("{}& {}", cpp_type(variable), port.member);
    const std::uint32_t bytes = variable.element_bytes();
    const bool is_wide = bytes > sizeof(std::uint64_t);
    return std::format("VL_{}{}(&{},{},{}{})", direction,
                       is_wide                 ? "W"
                       : bytes == sizeof(Word) ? ""
                                               : std::to_string(8 * bytes),
                       port.member, port.lowest_bit + variable.width - 1, port.lowest_bit,
                       is_wide ? std::format(",{}", bytes / sizeof(Word)) : "");
}

class ModelWriter {
public:
    ModelWriter(const Job& job, const Netlist& netlist, std::span<const std::string> files)
        : job_(job), name_(job.prefix), root_(name_ + "___024root"), netlist_(netlist), boundary_(*netlist.boundary),
          files_(files), table_(netlist), inputs_(ports_of(boundary_.setup.inputs, table_)),
          outputs_(ports_of(boundary_.outputs, table_)) {
        if (boundary_.setup.driver == HostDriver::harness) variables_ = all_variables(table_);
        modules_ = write_public_modules(job, netlist, files, table_, variables_);
        for (HarnessPort& port : outputs_) {
            if (std::ranges::count(inputs_, port.member, &HarnessPort::member) == 0) continue;
            inouts_.insert(port.member);
            port.member.insert(0, "replay_out_");
            port.is_hidden = true;
        }
    }

    Files write() const {
        Files files{{name_ + ".cpp", source()}, {root_ + ".h", as_header(root_, root_header())}};
        std::string includes = std::format("#include \"{}.h\"\n#include \"{}.h\"\n", name_, root_);
        for (const auto& [name, text] : modules_.headers) {
            files.emplace_back(name + ".h", as_header(name, text));
            includes += std::format("#include \"{}.h\"\n", name);
        }
        files.emplace_back(name_ + "__Syms.h", as_header(name_ + "__Syms", includes));
        files.emplace_back(name_ + "__Dpi.h", write_dpi_header(job_, netlist_));
        if (job_.has_main) files.emplace_back(name_ + "__main.cpp", main());
        files.emplace_back(name_ + ".h", as_header(name_, header()));
        return files;
    }

private:
    std::string top_member() const { return cpp_name(netlist_.top); }

    std::string header() const {
        std::string members;
        for (const HarnessPort& port : inputs_)
            if (!port.is_hidden)
                members += std::format("    {};\n", declaration(port, inouts_.contains(port.member) ? "INOUT" : "IN"));
        for (const HarnessPort& port : outputs_)
            if (!port.is_hidden) members += std::format("    {};\n", declaration(port, "OUT"));
        std::string classes = std::format("class {};\nclass VerilatedVcdC;\nclass VerilatedFstC;\n", root_);
        if (!modules_.top_class.empty()) {
            classes += std::format("class {};\n", modules_.top_class);
            members += std::format("    {}* const {};\n", modules_.top_class, top_member());
        }
        return std::format(R"({1}{2}
class {0} : public VerilatedModel {{
    std::vector<std::shared_ptr<void>> replay_parts;
    {3}* replay_make_root();
    void replay_take_inouts();

public:
    static constexpr bool traceCapable = true;

    {3}* const rootp;
{4}
    explicit {0}(VerilatedContext* contextp, const char* name = "TOP");
    explicit {0}(const char* name = "TOP") : {0}(nullptr, name) {{}}
    ~{0}() override;

    void eval() {{ eval_step(); }}
    void eval_step() {{ replay_eval();{5} }}
    void eval_end_step() {{}}
    const char* modelName() const override {{ return "{0}"; }}
    using VerilatedModel::replay_run_alone;
}};
)",
                           name_, boundary_.routines.empty() ? "" : "#include \"svdpi.h\"\n\n", classes, root_, members,
                           inouts_.empty() ? "" : " replay_take_inouts();");
    }

    std::string root_header() const {
        std::string text = modules_.top_class.empty() ? "" : std::format("class {};\n\n", modules_.top_class);
        text += std::format("class {} : public replay_verilator::Root {{\npublic:\n", root_);
        // The widest come first, so no member needs padding.
        for (const auto* ports : {&inputs_, &outputs_})
            for (const HarnessPort& port : *ports)
                text += std::format("    {}{} {};\n", &port == ports->data() ? "alignas(8) " : "",
                                    cpp_type(port.variable), port.member);
        text += "    alignas(8) CData replay_end;\n";
        if (!modules_.top_class.empty()) text += std::format("    {}* {};\n", modules_.top_class, top_member());
        text += "};\n\n#ifndef REPLAY_IN_MODEL\n";
        for (const HarnessVariable& variable : variables_) {
            if (variable.name.find("::") != std::string::npos) continue;
            const std::string member = cpp_path(netlist_.top + '.' + variable.name);
            text += std::format("#define {} replay_at(::replay_verilator::Name<{}, {:#x}U>{{{}}})\n", member,
                                cpp_type(variable), Digest::of(variable.name).low, cpp_string(variable.name));
        }
        return text + "#endif\n";
    }

    std::string description() const {
        std::string text = "const char* const files[] = {";
        for (const std::string& file : files_) text += std::format("\n    {},", cpp_string(file));
        text += "\n};\n\nconst ReplayImport imports[] = {";
        for (std::size_t i = 0; i < boundary_.routines.size(); ++i)
            if (const DpiRoutine& routine = boundary_.routines[i]; !routine.is_export)
                text += std::format("\n    {{\"{}\", reinterpret_cast<void*>(replay_import_{})}},", routine.name, i);
        text += std::format("\n    {{nullptr, nullptr}},\n}};\n\nconst char bytes[] =\n{};\n\n",
                            cpp_string(encode_design(netlist_)));
        constexpr int femtoseconds = -15;
        return text + std::format("const ReplayDesign design = {{\n    {}, bytes, sizeof bytes - 1, files,\n"
                                  "    {} ? imports : nullptr, {}, {}, {:d}, {:d}, {}, {}, {:d}}};\n",
                                  cpp_string(own_binary().string()), !boundary_.routines.empty(),
                                  static_cast<int>(boundary_.unit) + femtoseconds,
                                  static_cast<int>(boundary_.precision) + femtoseconds, job_.starts_at_zero,
                                  job_.flushes, job_.trace_depth, job_.trace_max_array, job_.traces_underscores);
    }

    std::string source() const {
        std::string text = std::format("{}#define REPLAY_IN_MODEL\n#include \"{}__Syms.h\"\n\n", notice, name_);
        // By another name, as a header of the C library may declare it with other types.
        for (std::size_t i = 0; i < boundary_.routines.size(); ++i)
            if (const DpiRoutine& routine = boundary_.routines[i]; !routine.is_export)
                text += std::format("extern \"C\" void replay_import_{}() __asm__(\"{}\");\n", i, routine.name);
        if (std::ranges::any_of(boundary_.routines, &DpiRoutine::is_export)) text += dpi::export_stubs(boundary_);

        std::string initializers;
        for (const auto* ports : {&inputs_, &outputs_})
            for (const HarnessPort& port : *ports)
                if (!port.is_hidden) initializers += std::format("\n    , {0}(rootp->{0})", port.member);
        if (!modules_.top_class.empty())
            initializers += std::format("\n    , {0}(rootp->{0} = {1}::replay_make(*this, \"\", replay_parts))",
                                        top_member(), modules_.top_class);
        std::string copies;
        for (const std::string& port : inouts_) copies += std::format("\n    {0} = rootp->replay_out_{0};", port);
        const auto start_of = [](const std::vector<HarnessPort>& ports) {
            return ports.empty() ? "replay_end" : ports[0].member;
        };
        return text + std::format(R"(
namespace replay_{0} {{

{1}
}} // namespace replay_{0}

{2}
{3}* {0}::replay_make_root() {{
    {3}* const root = new {3}();
    root->replay_model = this;
    replay_connect(&root->{4}, &root->{5});
    return root;
}}

{0}::{0}(VerilatedContext* replay_context, const char* replay_name)
    : VerilatedModel(replay_context, replay_name, replay_{0}::design)
    , rootp(replay_make_root()){6} {{}}

{0}::~{0}() {{
    replay_disconnect();
    delete rootp;
}}

void {0}::replay_take_inouts() {{{7}
}}
)",
                                  name_, description(), modules_.definitions, root_, start_of(inputs_),
                                  start_of(outputs_), initializers, copies);
    }

    std::string main() const {
        const char* const run =
            boundary_.setup.driver == HostDriver::none ? "    model.replay_run_alone();\n"
            : !job_.has_timing
                ? R"(    while (!context.gotFinish()) {
        model.eval();
        context.timeInc(1);
    }
    model.final();
)"
                : R"(    for (model.eval(); model.eventsPending(); model.eval()) context.time(model.nextTimeSlot());
    model.final();
)";
        return std::format(R"({0}#include "{1}.h"

int main(int argc, char** argv) {{
    VerilatedContext context;
    context.commandArgs(argc, argv);
    {1} model(&context);
{2}}}
)",
                           notice, name_, run);
    }

    const Job& job_;
    const std::string& name_;
    std::string root_;
    const Netlist& netlist_;
    const Boundary& boundary_;
    std::span<const std::string> files_;
    SignalTable table_;
    std::vector<HarnessPort> inputs_;
    std::vector<HarnessPort> outputs_;
    std::set<std::string> inouts_;
    std::vector<HarnessVariable> variables_;
    PublicModules modules_;
};

} // namespace

Files write_model(const Job& job, const Netlist& netlist, std::span<const std::string> files) {
    return ModelWriter(job, netlist, files).write();
}

std::string write_dpi_header(const Job& job, const Netlist& netlist) {
    return std::format("{0}#ifndef REPLAY_{1}__DPI_H\n#define REPLAY_{1}__DPI_H\n\n{2}\n#endif\n", notice, job.prefix,
                       dpi::declarations(*netlist.boundary));
}

} // namespace replay::verilator

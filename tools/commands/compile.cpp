#include "api/access.hpp"
#include "design/file/design_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/source.hpp"

namespace replay {

namespace fs = std::filesystem;

namespace {

/// Targets of one backend write files of the same names, so each of those gets a folder, such as `hip-gfx942`.
fs::path emit_folder(const fs::path& given, std::string target, const std::vector<std::string>& targets) {
    const std::string backend = target.substr(0, target.find(':')) + ':';
    const auto is_rival = [&](const std::string& other) { return other != target && other.starts_with(backend); };
    if (given.empty() || std::ranges::none_of(targets, is_rival)) return given;
    std::ranges::replace(target, ':', '-');
    return given / target;
}

Exit compile(const Arguments& arguments) {
    const std::string output = arguments.text("-o");
    require_room_for_design(output);

    const Schedule schedule = schedule_of(arguments);
    if (arguments.has("--schedule") && !arguments.has("--for") && !arguments.has("--emit"))
        console().warn("--schedule does nothing without --for: a design file runs under either");
    const std::shared_ptr<const Model> model = load_source(arguments);
    std::vector<std::string> targets = arguments.all("--for");
    // Only a compiler finds the mistakes in a model's own kernels.
    if (targets.empty() && (arguments.has("--emit") || model->user_kernels() != nullptr)) targets.emplace_back("cpu");
    for (const std::string& target : targets)
        model->executor().precompile(target, schedule, emit_folder(arguments.text("--emit"), target, targets));
    Access::design(model).save(output);

    const Layout& layout = *model->layout();
    console().note(std::format("wrote {}: {} in an image of {} bytes", output,
                               counted(layout.elements().size(), "state element"), layout.words() * sizeof(Word)));
    return Exit::success;
}

} // namespace

Command compile_command() {
    return {.name = "compile",
            .summary = "Compile a design into a portable file that runs without its sources",
            .examples = "  replay compile sim.toml -o soc.design\n"
                        "  replay compile rtl/*.sv --top soc --clock clk -o soc.design --for cuda:sm_90",
            .options = with_source_options({
                {.name = "-o,--output", .value = "FILE", .help = "The design file", .required = true},
                {.name = "--for",
                 .value = "TARGET",
                 .help = "Also compile for cpu, cuda:sm_90, hip:gfx942 or webgpu; no GPU is needed",
                 .repeats = true},
                schedule_option(),
                {.name = "--emit", .value = "DIR", .help = "Write the generated source and objects to this folder"},
            }),
            .run = compile};
}

} // namespace replay

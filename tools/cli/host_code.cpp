#include "tools/cli/host_code.hpp"

#include "models/rtl/design_model.hpp"
#include "state/file/stream.hpp"
#include "support/file_access.hpp"
#include "support/setup_error.hpp"
#include "tools/cli/common.hpp"

#include <sstream>

namespace replay {

std::vector<Option> with_dpi_options(std::vector<Option> others) {
    others.push_back({.name = "--dpi",
                      .value = "FILE",
                      .help = "DPI code: a C or C++ file, an object or a library",
                      .repeats = true});
    others.push_back(
        {.name = "--dpi-flags", .value = "FLAGS", .help = "More flags to compile and link it with", .repeats = true});
    return others;
}

Arguments with_dpi_files(Arguments arguments, std::span<const std::filesystem::path> listed) {
    std::vector<std::string> files = arguments.all("--dpi");
    std::ranges::copy_if(arguments.all("SOURCE"), std::back_inserter(files), dpi::is_dpi_file);
    files.insert(files.end(), listed.begin(), listed.end());
    arguments.set("--dpi", std::move(files));
    return arguments;
}

std::string dpi_words(const Arguments& arguments) {
    std::string words;
    for (const std::string& file : arguments.all("--dpi")) words += " --dpi " + shell_word(file);
    for (const std::string& flags : arguments.all("--dpi-flags")) words += " " + shell_word("--dpi-flags=" + flags);
    if (!words.empty() && arguments.takes("-I"))
        for (const std::string& folder : arguments.all("-I")) words += " " + shell_word("--dpi-flags=-I" + folder);
    return words;
}

Cycle end_of_stimulus(const Run& run) {
    const ModelInputs::Host& host = run.model().inputs().host;
    if (host.driver == HostDriver::none) return never;
    const std::optional<std::uint32_t> ring = host.inputs_ring ? host.inputs_ring : host.calls_ring;
    return std::max(run.file().last_cycle(), ring ? stream_end(run.live_input()[*ring]) : Cycle{});
}

std::unique_ptr<HostCode> load_host_code(const Arguments& arguments, const Model& model, const Run* resumed) {
    const ModelInputs::Host& host = model.inputs().host;
    dpi::DpiFiles given;
    for (const std::string& file : arguments.all("--dpi")) {
        if (!dpi::is_dpi_file(file))
            throw SetupError("--dpi takes a .c, .cc, .cpp, .cxx, .o, .a or .so file, unlike {}", file);
        const auto is_same = [&](const std::filesystem::path& known) {
            return weakly_canonical(known) == std::filesystem::weakly_canonical(file);
        };
        if (std::ranges::none_of(given.files, is_same)) given.files.emplace_back(file);
    }
    if (!host.is_needed() || (resumed != nullptr && resumed->has_ended())) return nullptr;
    if (host.driver != HostDriver::none) {
        if (resumed != nullptr && end_of_stimulus(*resumed) > resumed->file().last_cycle()) return nullptr;
        throw Error("{} takes its inputs from {}, which only that program can go on with; run it again",
                    resumed != nullptr ? resumed->name() : "this design",
                    host.driver == HostDriver::harness ? "a C++ harness" : "a VPI testbench");
    }
    if (arguments.takes("-I")) given.include_dirs.assign(arguments.all("-I").begin(), arguments.all("-I").end());
    for (const std::string& flags : arguments.all("--dpi-flags")) {
        std::istringstream words(flags);
        for (std::string word; words >> word;) given.flags.push_back(word);
    }
    return dpi::load_dpi_code(*netlist_of(model), given, access_of(model)->is_trusted());
}

} // namespace replay

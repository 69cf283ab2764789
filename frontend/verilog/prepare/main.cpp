// replay-prepare FOLDER: reads the Sources there, and leaves the rewritten design and its Notes. It is a program of its
// own so that `replay` runs a compiled design without slang. A user's error is one line of output and status 2.
#include "frontend/verilog/prepare/survey.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <iostream>

namespace replay {
namespace {

void prepare(const std::filesystem::path& folder) {
    const ParsedDesign design(read_file_lists(read_sources(folder)));
    Rewrite rewrite{.design = design,
                    .folder = folder,
                    .notes = {.warnings = design.inputs().warnings, .files_read = design.files_read()}};
    survey_design(rewrite);
    for (const auto& [message, places] : rewrite.warnings) {
        const auto& [file, line] = *places.begin();
        const std::string others = places.size() > 1 ? std::format(" (and {} more)", places.size() - 1) : "";
        rewrite.notes.warnings.push_back(std::format("{}:{}: {}{}", file, line, message, others));
    }
    write_file(folder / rewritten_file, print_design(rewrite));
    write_file(folder / options_file, std::format("{} --top {}", slang_options, rewrite.top_name()));
    write_notes(folder, rewrite.notes);
}

} // namespace
} // namespace replay

int main(int argc, char** argv) {
    try {
        if (argc != 2) throw replay::Error("replay-prepare is a part of replay; run that instead");
        replay::prepare(argv[1]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}

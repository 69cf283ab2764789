// replay-prepare FOLDER: turns the sources that the request there names into a netlist. It is a program of its own so
// that `replay` runs a compiled design without slang. The user's errors are its output, with status 2.
#include "design/process/link/link.hpp"
#include "design/process/vpi/threads.hpp"
#include "frontend/verilog/exchange.hpp"
#include "frontend/verilog/memory_files.hpp"
#include "frontend/verilog/prepare/crashes.hpp"
#include "frontend/verilog/prepare/design_translator.hpp"
#include "frontend/verilog/prepare/file_names.hpp"
#include "frontend/verilog/prepare/reply_cache.hpp"
#include "frontend/verilog/prepare/vpi_hierarchy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <cstdlib>
#include <iostream>
#include <sys/resource.h>

namespace replay {
namespace {

/// Generated code has expressions that nest thousands deep, and both slang and the translation recurse on them.
void allow_deep_stack() {
    constexpr rlim_t wanted = rlim_t{120} << 20;
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, wanted));
    setrlimit(RLIMIT_STACK, &limit);
}

/// slang's tree is larger than all that follows, which can then reuse its memory.
void translate(const Inputs& inputs, const std::set<std::string>& machine_lines, PrepareReply& reply,
               std::vector<FileName>& file_names, process::Design& design, process::Diagnostics& diagnostics) {
    ParsedDesign parsed(inputs);
    reply.warnings = parsed.inputs().warnings;
    reply.files_read = parsed.files_read();
    reply.included = parsed.included_files();
    FillParameters fills;
    Origins origins(parsed, design);
    const auto translate_all = [&] {
        DesignTranslator translator(parsed, design, diagnostics, fills, origins);
        translator.translate(machine_lines);
        if (has_vpi(design) && !diagnostics.has_errors()) reply.hierarchy = describe_hierarchy(translator);
    };
    translate_all();
    if (fills.are_any() && parsed.errors().empty()) {
        design = {.files = std::move(design.files)};
        diagnostics.clear();
        parsed.elaborate_again(fills);
        translate_all();
    }
    if (parsed.is_elaborated() && parsed.errors().empty()) file_names = find_file_names(parsed);
    parsed.forget_tree();
    origins.keep_lines();
    if (!parsed.is_elaborated()) diagnostics.check();
}

std::string reply_to(const PrepareRequest& request, const Inputs& inputs, const std::set<std::string>& machine_lines,
                     process::Design& design, process::Diagnostics& diagnostics) {
    PrepareReply reply;
    std::vector<FileName> file_names;
    translate(inputs, machine_lines, reply, file_names, design, diagnostics);
    if (has_vpi(design)) reply.hierarchy.inputs = process::add_vpi_threads(design);
    const auto find_file = [&](const std::string& name, const std::string& from, bool will_read) {
        for (const std::filesystem::path& path : places_of_memory_file(name, from, request.sources.data_dir)) {
            if (will_read) note_look(path);
            if (std::error_code error; !is_regular_file(path, error)) continue;
            if (will_read) reply.files_read.push_back(path);
            return path;
        }
        return std::filesystem::path();
    };
    reply.design =
        process::link(design, {request.path, request.tick_femtoseconds, request.clock_grid, find_file}, diagnostics);
    std::ranges::copy(diagnostics.warnings(), std::back_inserter(reply.warnings));
    add_reads(file_names, reply.design.netlist);
    reply.design.netlist.lines = std::move(design.lines);
    return encode_reply(reply);
}

/// $past and assertions are translated in one way for logic and in another for the machine. Which of those runs a
/// process can depend on the whole design, so a wrong guess shows only in linking, and then it starts again.
std::string reply_to(const PrepareRequest& request, const Inputs& inputs, process::Design& design,
                     process::Diagnostics& diagnostics) {
    for (std::set<std::string> machine_lines;; design = {}, diagnostics.clear()) {
        try {
            return reply_to(request, inputs, machine_lines, design, diagnostics);
        } catch (const Error&) {
            const std::size_t known = machine_lines.size();
            machine_lines.merge(diagnostics.places_of(process::no_past_in_machine));
            if (machine_lines.size() == known) throw;
        }
    }
}

void prepare(const std::filesystem::path& folder, process::Design& design, process::Diagnostics& diagnostics) {
    const PrepareRequest request = decode_request(read_file(folder / request_file));
    const Inputs inputs = read_file_lists(request.sources);
    write_file(folder / reply_file,
               cached_reply(request, inputs, [&] { return reply_to(request, inputs, design, diagnostics); }));
}

} // namespace
} // namespace replay

int main(int argc, char** argv) {
    replay::process::Design design;
    replay::process::Diagnostics diagnostics(design);
    try {
        if (argc != 2) throw replay::Error("replay-prepare is a part of replay; run that instead");
        replay::allow_deep_stack();
        replay::report_crashes_to(diagnostics);
        replay::prepare(argv[1], design, diagnostics);
        std::_Exit(0); // Freeing a design piece by piece takes a tenth as long as making it.
    } catch (const std::bad_alloc&) {
        std::cerr << "there is not enough memory to compile the design\n";
    } catch (const replay::Error& error) {
        std::cerr << error.what() << '\n';
    } catch (const std::exception& error) {
        replay::end_with_fault(diagnostics, std::format("failed ({})", error.what()));
    } catch (...) {
        replay::end_with_fault(diagnostics, "failed");
    }
    return 2;
}

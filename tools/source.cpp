#include "tools/source.hpp"

#include "design/compile.hpp"
#include "design/design_file.hpp"
#include "runtime/design_model.hpp"
#include "support/files.hpp"
#include "support/setup_error.hpp"
#include "tools/common.hpp"
#include "tools/console.hpp"

#include <strings.h>

namespace replay {

namespace fs = std::filesystem;

namespace {

std::vector<Option> hdl_options() {
    return {
        {.name = "--top", .value = "MODULE", .help = "The top module"},
        {.name = "--clock",
         .value = "PORT[:PERIOD[:PHASE]]",
         .help = "A clock; the first counts the cycles",
         .repeats = true},
        {.name = "-f", .value = "LIST", .help = "A file list", .repeats = true},
        {.name = "-I", .value = "DIR", .help = "A folder of include files", .repeats = true},
        {.name = "-y", .value = "DIR", .help = "A folder of modules, each in a file of its name", .repeats = true},
        {.name = "-D", .value = "NAME[=VALUE]", .help = "Define a macro", .repeats = true},
        {.name = "-G", .value = "NAME=VALUE", .help = "Set a parameter of the top module", .repeats = true},
    };
}

std::vector<fs::path> paths_of(const Arguments& arguments, const std::string& name) {
    return {arguments.all(name).begin(), arguments.all(name).end()};
}

std::map<std::string, std::string> assignments_of(const Arguments& arguments, const std::string& name,
                                                  const std::optional<std::string>& otherwise) {
    std::map<std::string, std::string> assignments;
    for (const std::string& text : arguments.all(name)) {
        const std::size_t equals = text.find('=');
        if (equals == 0 || (equals == std::string::npos && !otherwise))
            throw SetupError("{} takes NAME=VALUE, not '{}'", name, text);
        assignments[text.substr(0, equals)] = equals == std::string::npos ? *otherwise : text.substr(equals + 1);
    }
    return assignments;
}

void warn(const std::string& line) { console().warn(line); }

Netlist compile_hdl(const Arguments& arguments, const OnRead& on_read) {
    if (!arguments.has("SOURCE") && !arguments.has("-f"))
        throw SetupError("there is nothing to simulate; give a sim.toml, a design file, or HDL files");
    if (!arguments.has("--top")) throw SetupError("HDL files need --top MODULE and --clock PORT");
    if (!arguments.has("--clock")) throw SetupError("HDL files need --clock PORT");
    const Sources sources{.top = arguments.text("--top"),
                          .files = paths_of(arguments, "SOURCE"),
                          .file_lists = paths_of(arguments, "-f"),
                          .include_dirs = paths_of(arguments, "-I"),
                          .library_dirs = paths_of(arguments, "-y"),
                          .defines = assignments_of(arguments, "-D", "1"),
                          .parameters = assignments_of(arguments, "-G", std::nullopt),
                          .on_read = on_read};
    return compile_design(sources, arguments.all("--clock"), warn);
}

void require_alone(const Arguments& arguments, const std::string& source) {
    if (arguments.all("SOURCE").size() > 1)
        throw SetupError("{} describes a whole design, so give no other file", source);
    for (const Option& option : hdl_options()) {
        if (arguments.has(option.name))
            throw SetupError("{} goes with HDL files, but {} describes the whole design", option.name, source);
    }
}

std::shared_ptr<const Model> load_design_file(const std::string& path) {
    const std::string bytes = read_file(path);
    try {
        return load_model("design", bytes);
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
}

void require_other_file(const fs::path& source, const fs::path& output) {
    std::error_code missing;
    if (fs::equivalent(source, output, missing))
        throw Error("-o would replace {}, which is a source of the design", source.string());
}

bool has_extension(const fs::path& path, const char* extension) {
    return strcasecmp(path.extension().c_str(), extension) == 0;
}

} // namespace

std::vector<Option> with_source_options(const std::vector<Option>& others) {
    std::vector<Option> options{
        {.name = "SOURCE", .value = "FILE", .help = "A sim.toml, a design file, or HDL files", .repeats = true}};
    options.insert(options.end(), others.begin(), others.end());
    std::ranges::copy(hdl_options(), std::back_inserter(options));
    return options;
}

bool names_a_source(const Arguments& arguments) { return !source_words(arguments).empty(); }

std::string source_words(const Arguments& arguments) {
    std::string words;
    for (const Option& option : with_source_options({})) {
        for (const std::string& value : arguments.all(option.name))
            words += (option.name.starts_with('-') ? " " + option.name + " " : " ") + shell_word(value);
    }
    return words;
}

std::shared_ptr<const Model> load_source(const Arguments& arguments, const fs::path& output) {
    const OnRead spare = [&](const fs::path& source) { require_other_file(source, output); };
    for (const std::string& source : arguments.all("SOURCE")) {
        File::open_to_read(source).read(0, 1);
        const std::string start = start_of_file(source);
        if (is_run_file(start)) throw Error("{} is a run file; continue it with `replay resume`", source);
        const bool is_design = is_design_file(start) || has_extension(source, ".design");
        if (!is_design && !has_extension(source, ".toml")) continue;
        require_alone(arguments, source);
        return is_design ? load_design_file(source) : make_design_model(compile_design(source, warn, spare));
    }
    return make_design_model(compile_hdl(arguments, spare));
}

void require_not_source(const Arguments& arguments, const fs::path& output) {
    for (const char* name : {"SOURCE", "-f"}) {
        for (const std::string& source : arguments.all(name)) require_other_file(source, output);
    }
}

} // namespace replay

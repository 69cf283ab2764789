#include "replay/replay.hpp"
#include "state/file/file.hpp"
#include "support/background.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <unistd.h>

namespace replay {
namespace {

void declare(CLI::App& app, const Option& option) {
    if (option.is_left_out) return;
    if (option.value.empty()) {
        app.add_flag(option.name, option.help)->disable_flag_override();
        return;
    }
    CLI::Option* added = app.add_option(option.name)->description(option.help)->required(option.required);
    added->type_name(option.name.starts_with('-') ? option.value : "");
    added->check([](const std::string& value) { return value.empty() ? "the value is empty" : ""; });
    if (!option.repeats) return;
    added->take_all();
    if (!option.name.starts_with('-')) added->expected(1, -1)->allow_extra_args();
}

/// Among the files of a design, a word that starts with a plus sign is a plusarg.
void separate_plusargs(std::vector<std::string>& files, std::vector<std::string>& plusargs) {
    const auto is_plusarg = [](const std::string& word) { return word.starts_with('+'); };
    std::ranges::copy_if(files, std::back_inserter(plusargs), is_plusarg);
    std::erase_if(files, is_plusarg);
}

Arguments arguments_of(const CLI::App& app, const Command& command) {
    std::map<std::string, std::vector<std::string>> values;
    for (const Option& option : command.options) {
        const std::string name = option.name.substr(0, option.name.find(','));
        values[name] = option.is_left_out ? std::vector<std::string>() : app.get_option(name)->results();
    }
    if (values.contains("--load"))
        separate_plusargs(values[values.contains("OTHER") ? "OTHER" : "SOURCE"], values["PLUSARG"]);
    return Arguments(std::move(values));
}

Exit dispatch(int argc, char** argv) {
    std::vector<Command> commands{compile_command(), run_command(),   resume_command(), fork_command(),
                                  info_command(),    show_command(),  log_command(),    wave_command(),
                                  verify_command(),  find_command(),  bisect_command(), merge_command(),
                                  repair_command(),  prune_command(), vpi_command(),    backends_command()};
    std::ranges::for_each(commands, add_device_option);
    const std::vector<std::string> program = adapt_to_programs(commands, argc, argv);
    CLI::App app("Simulates Verilog on a CPU or GPU, records the run, and goes back to any cycle of it.", "replay");
    app.set_version_flag("--version", "replay " + std::string(version()));
    app.require_subcommand(0, 1);
    app.get_formatter()->enable_footer_formatting(false);
    app.footer(
        "Exit status: 0 for success, 1 for a divergence, no match or a failure of the design, 2 for anything else.");
    for (const Command& command : commands) {
        CLI::App* added = app.add_subcommand(command.name, command.summary)->footer("EXAMPLES:\n" + command.examples);
        for (const Option& option : command.options) declare(*added, option);
    }

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0) return static_cast<Exit>(app.exit(error));
        const std::string name = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
        console().error(std::string(error.what()) + "; see `replay " + name + "--help`");
        return Exit::stopped;
    }
    for (const Command& command : commands) {
        if (!app.got_subcommand(command.name)) continue;
        Arguments arguments = arguments_of(*app.get_subcommand(command.name), command);
        arguments.set("PROGRAM", program);
        if (std::ranges::count(command.options, "--device", &Option::name) != 0 && arguments.has("--device"))
            apply_device_option(arguments);
        return command.run(arguments);
    }
    std::cerr << app.help();
    return Exit::stopped;
}

/// `git bisect run` would take 2 for a bad revision. That includes a command line that could not be parsed.
int status_for(Exit exit, const std::vector<std::string_view>& words) {
    const bool is_for_git = words.size() > 1 && words[1] == "bisect" && std::ranges::count(words, "--git") > 0;
    return static_cast<int>(exit == Exit::stopped && is_for_git ? Exit::abort_search : exit);
}

/// Otherwise a run file could be opened as standard output, and be printed into.
void fill_closed_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
    }
}

int run_program(int argc, char** argv) {
    try {
        const Exit exit = dispatch(argc, argv);
        console().flush();
        return status_for(exit, {argv, argv + argc});
    } catch (const std::bad_alloc&) {
        console().error("out of memory");
    } catch (const Damage& damage) {
        console().error(std::string(damage.what()) + "; `replay repair` rebuilds what it can in a new file");
    } catch (const std::exception& error) {
        console().error(error.what());
    }
    return status_for(Exit::stopped, {argv, argv + argc});
}

} // namespace
} // namespace replay

int main(int argc, char** argv) {
    replay::fill_closed_streams();
    const int status = replay::run_program(argc, argv);
    if (!replay::Background::any_left()) return status;
    // Code is being made that nothing needs any more.
    std::fflush(nullptr);
    std::_Exit(status);
}

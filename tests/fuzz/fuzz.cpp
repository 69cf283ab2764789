// The entry points of libFuzzer, for the target that $REPLAY_FUZZ names, and what the targets share.
#include "tests/fuzz/fuzz.hpp"

#include "support/files.hpp"
#include "tools/cli/console.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace replay::fuzz {
namespace {

struct FuzzTarget {
    std::string_view name;
    void (*test)(std::string_view);
    std::string (*mutate)(std::string_view, Random&) = nullptr;
};

const FuzzTarget& target() {
    static const std::array<FuzzTarget, 11> targets{{{"run", test_run, mutate_run},
                                                     {"program", test_program, mutate_run},
                                                     {"trail", test_trail},
                                                     {"code", test_code},
                                                     {"design", test_design, mutate_design},
                                                     {"kernel", test_kernel},
                                                     {"vcd", test_vcd},
                                                     {"table", test_table},
                                                     {"text", test_text},
                                                     {"format", test_format},
                                                     {"expression", test_expression}}};
    const char* name = std::getenv("REPLAY_FUZZ");
    const auto* found = std::ranges::find(targets, name != nullptr ? name : "", &FuzzTarget::name);
    require(found != targets.end(), "REPLAY_FUZZ names a target");
    return *found;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    // A design may write files in the current folder.
    const std::filesystem::path home = std::filesystem::current_path();
    std::filesystem::create_directory(scratch("files"));
    std::filesystem::current_path(scratch("files"));
    attempt([&] { target().test({data, size}); });
    std::filesystem::current_path(home);
    std::filesystem::remove_all(scratch("files"));
    return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size, unsigned seed) {
    if (target().mutate == nullptr) return LLVMFuzzerMutate(data, size, max_size);
    Random random(seed);
    return target().mutate({data, size}, random).copy(data, max_size);
}
// NOLINTEND(readability-identifier-naming)

void mutate_in_place(std::span<char> bytes, Random& random) {
    if (bytes.empty()) return;
    const std::span<char> rest = bytes.subspan(random() % bytes.size() / 4 * 4);
    const std::size_t size = std::min<std::size_t>(rest.size(), 4U << random() % 4);
    LLVMFuzzerMutate(rest.data(), size, size);
}

void require(bool holds, const char* claim) {
    if (!holds) throw std::logic_error(std::string("it is not true that ") + claim);
}

bool attempt(const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const Error&) {
        return false;
    }
}

bool attempt(const Command& command, const std::map<std::string, std::string>& given) {
    std::map<std::string, std::vector<std::string>> values;
    for (const Option& option : command.options) values[option.name.substr(0, option.name.find(','))] = {};
    values["PROGRAM"] = values["PLUSARG"] = {};
    if (values.contains("--backend")) values["--backend"] = {"interp"};
    for (const auto& [name, value] : given) values.at(name) = {value};
    const bool succeeded = attempt([&] { command.run(Arguments(values)); });
    console().flush();
    return succeeded;
}

std::string scratch(std::string_view name) {
    static const TemporaryFolder folder;
    return folder.path() / name;
}

std::string scratch_file(std::string_view name, std::string_view bytes) {
    std::string path = scratch(name);
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

Images simulate(const Model& model, const std::string& backend) {
    constexpr std::uint32_t cycles = 4;
    const std::unique_ptr<Engine> engine =
        model.executor().make_engine({.backend = backend, .lanes = 2, .keep_tables = true});
    engine->load(model.images().initial(1, Init::random, 0, 2));
    engine->set_stop(Cycle{cycles});
    RingEntries entries;
    while (engine->advance(cycles, entries).slowest != never) {
    }
    engine->take_tables();
    const ModelOutputs& text = model.outputs();
    for (std::size_t i = 0; i < entries.size(); ++i) {
        text.heading(text.ring_of(entries[i]));
        text.json(entries[i]);
        text.text(entries[i]);
        text.warning(entries[i]);
    }
    return engine->capture();
}

void use_run(const std::string& path, const Model& model, std::uint64_t choice) {
    const auto pick = [&](std::size_t count) {
        const std::size_t picked = choice % count;
        choice /= count;
        return picked;
    };
    const auto use = [&](const Command& command, std::map<std::string, std::string> given) {
        given["RUN"] = path;
        if (std::ranges::count(command.options, "--json", &Option::name) > 0 && pick(2) == 0) given["--json"] = "";
        return attempt(command, given);
    };
    const std::vector<Element>& signals = model.probe()->signals();
    const std::string signal = signals[pick(signals.size())].name;
    std::vector<std::string> logs = model.layout()->rings();
    for (const TableHeading& table : model.outputs().tables()) logs.push_back(table.name);
    logs.emplace_back(cover_table);
    const std::string cycle = std::to_string(pick(12));
    const std::string other = scratch("other.ckpt");

    switch (pick(12)) {
    case 0: use(info_command(), {}); break;
    case 1: use(log_command(), {}); break;
    case 2: use(log_command(), {{"RING", logs[pick(logs.size())]}}); break;
    case 3: use(log_command(), {{"RING", logs[pick(logs.size())]}, {"--instance", "1"}}); break;
    case 4: use(show_command(), {{"--at", cycle}}); break;
    case 5: use(show_command(), {{"--csv", ""}}); break;
    case 6: use(wave_command(), {{"-o", scratch(pick(2) == 0 ? "wave.vcd" : "wave.fst")}, {"--force", ""}}); break;
    case 7: use(verify_command(), {}); break;
    case 8:
        use(find_command(),
            {{"EXPRESSION", std::format("{0}[{0}]{1}", signal, pick(2) == 0 ? "" : "[1]")}, {"--all", ""}});
        break;
    case 9: use(prune_command(), {{"-o", other}, {"--force", ""}, {"--max-size", "1G"}}); break;
    case 10: use(bisect_command(), {}); break;
    default:
        if (use(fork_command(), {{"-o", other}, {"--force", ""}, {"--at", cycle}, {"--seed", "3"}}))
            use(bisect_command(), {{"OTHER", other}});
    }
}

} // namespace replay::fuzz

#include "tools/cli/common.hpp"

#include "runtime/backends.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"
#include "support/text/numbers.hpp"
#include "tools/cli/console.hpp"

namespace replay {

Option run_file_option() { return {.name = "RUN", .value = "FILE", .help = "The run file", .required = true}; }

Option backend_option() {
    return {.name = "--backend", .value = "B", .help = "auto (the default), or one that `replay backends` lists"};
}

Option schedule_option() {
    return {.name = "--schedule",
            .value = "batch|intra",
            .help = "On a GPU, give each instance one thread, or many; by default the faster"};
}

Option tolerance_option() {
    return {.name = "--tolerance",
            .value = "BOUND",
            .help = "Find where the error first passes 1e-6, 0.1%, 4ulp, or each of 1e-6,0.1%",
            .repeats = true};
}

std::optional<Tolerance> tolerance_of(const Arguments& arguments) {
    if (!arguments.has("--tolerance")) return std::nullopt;
    std::string bounds;
    for (const std::string& bound : arguments.all("--tolerance")) bounds += ',' + bound;
    return Tolerance::parse(bounds.substr(1));
}

Option json_option() { return {.name = "--json", .help = "Print one JSON object"}; }

Option instance_option() { return {.name = "--instance", .value = "I", .help = "The instance; by default the first"}; }

Option names_option() {
    return {
        .name = "NAME", .value = "NAME", .help = "Signals, memory entries or globs; by default all", .repeats = true};
}

Option shard_option(std::string_view items) {
    return {.name = "--shard", .value = "K/N", .help = std::format("Take part K, from 0, of N parts of the {}", items)};
}

std::optional<Shard> shard_of(const Arguments& arguments) {
    if (!arguments.has("--shard")) return std::nullopt;
    const std::string text = arguments.text("--shard");
    const std::size_t slash = text.find('/');
    const std::optional<std::uint64_t> index = parse_count(text.substr(0, slash));
    const std::optional<std::uint64_t> count = slash == text.npos ? std::nullopt : parse_count(text.substr(slash + 1));
    if (!index || !count || *index >= *count || *count > most_instances)
        throw Error("--shard takes K/N with K from 0 to N - 1, such as 0/4, not '{}'", text);
    return Shard{static_cast<std::uint32_t>(*index), static_cast<std::uint32_t>(*count)};
}

std::optional<Cycle> given_cycle(const Arguments& arguments, const std::string& name, const Model& model, Round round) {
    if (!arguments.has(name)) return std::nullopt;
    return parse_cycle(model, name, arguments.text(name), round, console());
}

void add_device_option(Command& command) {
    const auto backend = std::ranges::find(command.options, "--backend", &Option::name);
    if (backend == command.options.end()) return;
    command.options.insert(
        backend + 1,
        {.name = "--device", .value = "N", .help = "The GPU, as `replay backends` numbers them; 0 by default"});
}

void apply_device_option(const Arguments& arguments) {
    const auto number = static_cast<unsigned>(arguments.number("--device", 0, INT32_MAX).value_or(0));
    use_device(number);
    if (arguments.text("--backend", "auto") != automatic_backend) return;
    const auto has_it = [&](const BackendStatus& backend) { return number < backend.devices.size(); };
    if (std::ranges::none_of(list_backends(), has_it))
        throw Error("no backend has a device {}; `replay backends` lists them", number);
}

std::string backend_of(const Arguments& arguments) {
    std::string backend = arguments.text("--backend", "auto");
    if (backend != automatic_backend) require_backend(backend);
    return backend;
}

Schedule schedule_of(const Arguments& arguments) {
    if (!arguments.has("--schedule")) return Schedule::fastest;
    const std::string name = arguments.text("--schedule");
    if (name != "batch" && name != "intra") throw Error("--schedule takes batch or intra, not '{}'", name);
    return name == "batch" ? Schedule::batch : Schedule::intra;
}

std::vector<Selection> selection_of(const Arguments& arguments, const Probe& probe, std::uint64_t deepest_memory) {
    const std::vector<std::string> patterns =
        arguments.has("NAME") ? arguments.all("NAME") : std::vector<std::string>{"*"};
    Selected selected = select_signals(probe.signals(), patterns, deepest_memory);
    if (!selected.left_out.empty()) {
        const std::size_t others = selected.left_out.size() - 1;
        const std::string text =
            std::format("memories of over {} entries are left out unless named: {}{}", deepest_memory,
                        selected.left_out.front(), others == 0 ? "" : std::format(" and {} more", others));
        if (selected.selections.empty()) throw Error("{}", text);
        console().note(text);
    }
    return std::move(selected.selections);
}

void require_room_for_run(const Arguments& arguments) {
    if (arguments.takes("RUN")) require_spared(arguments.text("RUN"), arguments.text("-o"), "the run itself");
    File::require_creatable(arguments.text("-o"), arguments.has("--force"));
}

void warn_of_torn_tail(const RunReader& file) {
    if (const std::string tail = file.torn_tail(); !tail.empty()) console().warn(tail);
}

} // namespace replay

#include "api/access.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"

#include <format>
#include <utility>

namespace replay {
namespace {

/// Prints matches as they come. The JSON is written by hand, since it may be far larger than memory.
class Report : public Observer {
public:
    Report(const Recording& run, bool as_json, bool lists_all)
        : names_instances_(run.instances() > 1), as_json_(as_json), lists_(as_json && lists_all) {}

    void chose_backend(const std::string& backend) override { console().chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override {
        if (std::exchange(printed_, false)) console().flush();
        console().progress(task, done, total);
    }

    void add(const Recording::Found& match) {
        if (lists_) {
            console().print(std::format(R"({}{{"instance":{},"from":{},"to":{}}})", first_ ? "," : R"({"matches":[)",
                                        match.instance, match.first, match.last));
        } else if (!as_json_) {
            console().print(match.first == match.last ? std::format("cycle {}", match.first)
                                                      : std::format("cycles {} to {}", match.first, match.last));
            console().print(names_instances_ ? std::format(" of instance {}\n", match.instance) : "\n");
        }
        printed_ = true;
        if (!first_ || match.first < first_->first) first_ = match;
    }

    /// Returns whether there was a match.
    bool finish() const {
        if (lists_) console().print(first_ ? "]," : R"({"matches":[],)");
        if (as_json_) {
            console().print(lists_ ? "" : "{");
            console().print(first_ ? std::format(R"("cycle":{},"instance":{})", first_->first, first_->instance)
                                   : R"("cycle":null,"instance":null)");
            console().print("}\n");
        }
        return first_.has_value();
    }

private:
    bool names_instances_;
    bool as_json_;
    bool lists_;
    bool printed_ = false;
    std::optional<Recording::Found> first_;
};

Exit find(const Arguments& arguments) {
    const std::optional<Shard> shard = shard_of(arguments);
    const Recording run(arguments.text("RUN"), {}, console());
    const Model& model = *Access::model(run.design());
    const std::uint64_t from =
        given_cycle(arguments, "--from", model, Round::down).value_or(Cycle{run.first_cycle()}).value;
    const Cycle last{std::max(from, run.last_cycle())};
    const std::uint64_t to = given_cycle(arguments, "--to", model, Round::up).value_or(last).value;
    const Recording::Search search{.expression = arguments.text("EXPRESSION"),
                                   .from = from,
                                   .to = to,
                                   .instance = arguments.number("--instance"),
                                   .shard = shard.value_or(Shard()),
                                   .backend = arguments.text("--backend", "auto")};

    Report report(run, arguments.has("--json"), arguments.has("--all"));
    if (arguments.has("--all"))
        run.find_all(search, [&](const Recording::Found& match) { report.add(match); }, report);
    else if (const std::optional<Recording::Found> match = run.find(search, report))
        report.add(*match);
    if (report.finish()) return Exit::success;
    console().note(std::format("no match in {}cycles {} to {} of {}", shard ? "this shard of " : "", from, to,
                               search.instance ? std::format("instance {}", *search.instance)
                                               : counted(run.instances(), "instance")));
    return Exit::found;
}

} // namespace

Command find_command() {
    return {
        .name = "find",
        .summary = "Find the first cycle of a run, or every one, at which an expression holds",
        .examples = "  replay find run.ckpt \"cpu.pc == 32'h1c4 && ram.mem[cpu.sp >> 2] != 0\"\n"
                    "  replay find run.ckpt 'bus.valid && !bus.ready' --all --from 1e6",
        .options = {run_file_option(),
                    {.name = "EXPRESSION",
                     .value = "EXPRESSION",
                     .help = "A Verilog expression over any named signals",
                     .required = true},
                    {.name = "--all", .help = "List every match, as ranges of cycles"},
                    {.name = "--from", .value = "A", .help = "The first cycle or time to search; by default the run's"},
                    {.name = "--to", .value = "B", .help = "The last cycle or time to search; by default the run's"},
                    {.name = "--instance", .value = "I", .help = "The one instance to search; by default all"},
                    shard_option("intervals"),
                    backend_option(),
                    json_option()},
        .run = find};
}

} // namespace replay

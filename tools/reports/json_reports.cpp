#include "tools/reports/json_reports.hpp"

#include "replay/rerun/run_tables.hpp"
#include "replay/run/injections.hpp"
#include "replay/run/written_files.hpp"
#include "runtime/model/explainer.hpp"
#include "runtime/model/user_kernels.hpp"
#include "state/image/arrays.hpp"
#include "support/text/json.hpp"
#include "tools/reports/sweep_text.hpp"

namespace replay {

std::string backends_json(const std::vector<BackendStatus>& backends, std::span<const DeviceTest> tests) {
    Json json{{"backends", Json::array()}};
    for (const BackendStatus& backend : backends) {
        Json devices = Json::array();
        for (const GpuDevice& device : backend.devices)
            devices.push_back({{"name", device.name}, {"software", device.is_software}});
        json["backends"].push_back({{"name", backend.name},
                                    {"available", backend.available},
                                    {"detail", backend.detail},
                                    {"devices", devices}});
    }
    for (const DeviceTest& test : tests) {
        for (const SelfTestCheck& check : test.checks) {
            json["checks"].push_back({{"backend", test.backend},
                                      {"device", test.device ? Json(*test.device) : Json()},
                                      {"name", check.name},
                                      {"result", name_of(check.result)},
                                      {"detail", check.detail}});
        }
    }
    return json_line(json);
}

std::string info_json(const Run& run, std::span<const EndGroup> endings) {
    const RunReader& file = run.file();
    const Checkpoint& last = file.checkpoints().back();
    Json json{{"cycle", last.cycle.value},
              {"digest", last.digests.image.hex()},
              {"history", last.digests.history.hex()},
              {"fingerprint", file.setup().fingerprint.hex()},
              {"logic", run.model().logic_digest().hex()},
              {"instances", run.instances()},
              {"first_instance", run.first_instance()},
              {"endings", Json::array()},
              {"forks", Json::array()},
              {"running", last.running},
              {"failed", last.failed},
              {"seed", file.setup().seed},
              {"init", file.setup().init},
              {"rings", shown_rings(run.model())},
              {"tables", table_names(run.model())},
              {"assignments", run.assignments().size()},
              {"warnings", run.model().warnings()},
              {"shard", nullptr},
              {"injections", Json::array()}};
    if (const RunSetup& setup = file.setup(); setup.shards > 0)
        json["shard"] = {{"index", setup.shard}, {"count", setup.shards}, {"instances", setup.all_instances}};
    json["testbench"] = run.model().traits().has_threads;
    const std::string time = run.model().traits().has_threads ? run.model().explainer()->time_of(last.cycle) : "";
    if (!time.empty()) json["time"] = time;
    if (const UserKernels* kernels = run.model().user_kernels()) {
        json["float"] = kernels->flags().arithmetic;
        json["poison"] = kernels->flags().poisons;
        for (const Element& region : run.layout().elements())
            json["regions"].push_back(
                {{"name", region.name}, {"type", type_text(region.numeric, region.width)}, {"shape", region.shape}});
    }
    if (const Invocation* invocation = run.model().inputs().invocation) {
        json["plusargs"] = invocation->plusargs;
        json["loads"] = json["files"] = json["tests"] = Json::array();
        for (const auto& [memory, given] : invocation->loads)
            json["loads"].push_back({{"memory", memory}, {"file", invocation->given[given].name}});
        for (const auto& [name, contents] : stored_files(run))
            json["files"].push_back({{"name", name}, {"bytes", contents ? Json(contents->size()) : Json()}});
        for (std::size_t i = 0; i < invocation->tests.size(); ++i)
            json["tests"].push_back({{"name", test_name(invocation, i)}, {"plusargs", invocation->tests[i].plusargs}});
    }
    for (const Checkpoint& checkpoint : file.checkpoints()) json["checkpoints"].push_back(checkpoint.cycle.value);
    for (const Injection& injection : file.inputs().injections)
        json["injections"].push_back(describe(injection, run.layout()));
    for (const EndGroup& group : endings) {
        json["endings"].push_back({{"status", name_of(group.status)},
                                   {"reason", group.report.reason},
                                   {"scope", group.report.scope},
                                   {"source", group.report.source},
                                   {"instances", group.instances},
                                   {"cycle", group.cycle.value},
                                   {"instance", group.instance},
                                   {"command", reproduce_from(run.name(), file.first_cycle(), group)}});
    }
    for (const Fork& fork : file.setup().forks) {
        json["forks"].push_back({{"from", fork.parent},
                                 {"cycle", fork.cycle.value},
                                 {"instance", fork.instance ? Json(*fork.instance) : Json()},
                                 {"seed", fork.parent_seed},
                                 {"redrawn", fork.redrawn},
                                 {"edited", fork.edited}});
    }
    for (const Stretch& stretch : file.stretches()) {
        json["stretches"].push_back({{"from", stretch.from.value},
                                     {"every", stretch.interval},
                                     {"backend", stretch.backend},
                                     {"device", stretch.device},
                                     {"schedule", stretch.schedule},
                                     {"build", stretch.build}});
    }
    return json_line(json);
}

std::string show_json(Cycle cycle, std::uint64_t instance, std::span<const Shown> all) {
    Json json{{"cycle", cycle.value}, {"instance", instance}, {"values", Json::object()}};
    for (const auto& [selected, value, text] : all) {
        json["values"][selected.name] = value ? value->hex() : text;
        if (!text.empty()) json["texts"][selected.name] = text;
        if (const std::string name = value ? selected.name_of(*value) : ""; !name.empty())
            json["enumerators"][selected.name] = name;
    }
    return json_line(json);
}

std::string verify_json(const Verification& result) {
    Json json{{"ok", !result.mismatch},        {"from", result.from.value},   {"to", result.to.value},
              {"intervals", result.intervals}, {"backends", result.backends}, {"mismatch", nullptr}};
    if (const std::optional<Mismatch>& mismatch = result.mismatch)
        json["mismatch"] = {
            {"from", mismatch->from.value}, {"to", mismatch->to.value}, {"instance", mismatch->instance}};
    return json_line(json);
}

} // namespace replay

#include "support/error.hpp"
#include "tools/cli/common.hpp"
#include "tools/cli/console.hpp"
#include "tools/reports/json_reports.hpp"

#include <chrono>
#include <format>

namespace replay {
namespace {

using Result = SelfTestCheck::Result;

void print_status(const BackendStatus& backend) {
    console().print(
        std::format("{:8}{:13}{}\n", backend.name, backend.available ? "available" : "unavailable", backend.detail));
    for (std::size_t i = 0; i < backend.devices.size(); ++i) {
        console().print(std::format("{:8}{:13}{}{}\n", "", std::format("--device {}", i), backend.devices[i].name,
                                    backend.devices[i].is_software ? " (software)" : ""));
    }
}

void print_test(const DeviceTest& test) {
    console().print(std::format("{}{}: {}\n", test.backend,
                                test.device ? std::format(" --device {}", *test.device) : "", test.detail));
    for (const SelfTestCheck& check : test.checks) {
        console().print(std::format("  {:9}{}{}\n", name_of(check.result), check.name,
                                    check.detail.empty() ? "" : ": " + check.detail));
    }
    console().flush();
}

/// A device that is listed and cannot be opened has failed.
DeviceTest test_device(const std::string& backend, std::optional<unsigned> device) {
    use_device(device.value_or(0));
    const BackendStatus status = find_backend(backend);
    if (status.available) return {backend, device, status.detail, self_test(backend)};
    return {backend, device, status.devices.at(device.value_or(0)).name, {{"opening", Result::failed, status.detail}}};
}

Exit test_devices(const Arguments& arguments, const std::vector<BackendStatus>& backends) {
    const auto start = std::chrono::steady_clock::now();
    const bool as_json = arguments.has("--json");
    const std::optional<std::uint64_t> only = arguments.number("--device");
    std::vector<DeviceTest> tests;
    const auto add = [&](const BackendStatus& backend, std::optional<unsigned> device) {
        tests.push_back(test_device(backend.name, device));
        if (!as_json) print_test(tests.back());
    };
    for (const BackendStatus& backend : backends) {
        if (backend.name == "cpu" && backend.available) add(backend, std::nullopt);
        for (unsigned device = 0; device < backend.devices.size(); ++device) {
            if (only.value_or(device) == device) add(backend, device);
        }
        if (!backend.available && backend.devices.empty() && !as_json)
            console().print(std::format("{}: not tested: {}\n", backend.name, backend.detail));
    }
    if (tests.empty()) throw Error("there is no device to compare with the interpreter");
    if (as_json) console().print(backends_json(backends, tests));

    std::map<Result, std::size_t> counts;
    for (const DeviceTest& test : tests) {
        for (const SelfTestCheck& check : test.checks) ++counts[check.result];
    }
    console().note(std::format("tested {} in {:.0f} s; checks: {} passed, {} differ, {} failed to run",
                               counted(tests.size(), "device"),
                               std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                               counts[Result::passed], counts[Result::differs], counts[Result::failed]));
    if (counts[Result::differs] != 0) return Exit::found;
    return counts[Result::failed] != 0 ? Exit::stopped : Exit::success;
}

Exit list(const Arguments& arguments) {
    const std::string only = arguments.text("--backend", "auto");
    const std::vector<BackendStatus> backends =
        only == automatic_backend ? list_backends() : std::vector{find_backend(only)};
    if (arguments.has("--self-test")) {
        if (only != automatic_backend && (backends[0].devices.empty() || arguments.has("--device")))
            require_backend(only);
        return test_devices(arguments, backends);
    }
    if (arguments.has("--json"))
        console().print(backends_json(backends));
    else
        std::ranges::for_each(backends, print_status);
    return Exit::success;
}

} // namespace

Command backends_command() {
    return {.name = "backends",
            .summary = "List the backends and their devices, and say why any is unavailable",
            .examples = "  replay backends\n"
                        "  replay backends --self-test --backend hip",
            .options = {{.name = "--self-test", .help = "Compare each device with the interpreter on built-in designs"},
                        {.name = "--backend", .value = "B", .help = "Only this backend"},
                        json_option()},
            .run = list};
}

} // namespace replay

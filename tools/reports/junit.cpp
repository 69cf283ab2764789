#include "tools/reports/junit.hpp"

#include "replay/run/times.hpp"
#include "support/output_file.hpp"
#include "support/text/xml.hpp"
#include "tools/reports/sweep_text.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace replay {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view junit_start = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- Written by replay. -->\n";
constexpr OutputKind junit_file{
    .name = "a JUnit report",
    .matches = [](std::string_view start) { return start.find("<testsuite") != start.npos; },
    .can_be_written_again = [](std::string_view start) { return start.starts_with(junit_start); }};

/// Even when every byte is escaped, this stays under the 10 MB that libxml2 takes as one text.
constexpr std::size_t most_output = 1 << 20;

/// How an instance stands at the end of a run.
struct Verdict {
    std::string_view element; ///< "failure", "error" or "skipped". Empty if it passed.
    std::string_view type;
    EndReport report;
    Cycle cycle;
};

class JunitWriter {
public:
    JunitWriter(const Model& model, const RunSummary& summary)
        : model_(model), summary_(summary),
          suite_(xml_attribute(model.probe() != nullptr ? model.probe()->top() : model.kind())),
          timeout_(std::ranges::find_if(summary.endings, &EndGroup::is_timeout)) {}

    void write(std::ostream& out, bool requires_scripts, OutputSpool& output) const {
        const bool fails_scripts = requires_scripts && !summary_.stopped_early && !summary_.unfinished.empty();
        std::map<std::string_view, std::uint64_t> counts{{"failure", fails_scripts ? 1 : 0}};
        for (const Identity& identity : summary_.identities) ++counts[verdict_of(identity).element];
        const std::string totals =
            std::format(R"(name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", suite_,
                        summary_.identities.size() + (fails_scripts ? 1 : 0), counts["failure"], counts["error"],
                        counts["skipped"], summary_.seconds);
        out << junit_start << "<testsuites>\n  <testsuite " << totals << ">\n";
        for (const Identity& identity : summary_.identities)
            out << test_case(identity, output.tail(instance_of(identity), most_output));
        if (fails_scripts) out << scripts_case();
        out << "  </testsuite>\n</testsuites>\n";
    }

private:
    Verdict verdict_of(const Identity& identity) const {
        const Status status = status_of(identity);
        if (status != Status::running) {
            const bool passed = status == Status::finished;
            return {passed ? "" : "failure", name_of(status), model_.outputs().explain_end(identity),
                    ending_cycle(identity)};
        }
        if (timeout_ != summary_.endings.end()) return {"failure", "timeout", timeout_->report, timeout_->cycle};
        const std::string where = cycle_and_time(model_, summary_.to);
        if (summary_.stopped_early)
            return {"error", "stopped", {.reason = "the run stopped early, at " + where}, summary_.to};
        return {"skipped", "running", {.reason = "still running at " + where}, summary_.to};
    }

    std::string test_case(const Identity& identity, std::string_view printed) const {
        const Verdict verdict = verdict_of(identity);
        const SourceLine& source = verdict.report.source;
        std::string xml = std::format(R"(    <testcase classname="{}" name="{}")", suite_,
                                      xml_attribute(test_name(model_.inputs().invocation, instance_of(identity))));
        if (!source.empty()) xml += std::format(R"( file="{}" line="{}")", xml_attribute(source.file), source.line);
        xml += ">\n      <properties>\n";
        const auto add_property = [&](std::string_view name, const std::string& value) {
            xml += std::format("        <property name=\"{}\" value=\"{}\"/>\n", name, xml_attribute(value));
        };
        add_property("instance", std::to_string(instance_of(identity)));
        add_property("cycle", std::to_string(verdict.cycle.value));
        add_property("reason", verdict.report.reason);
        xml += "      </properties>\n";
        std::string message = describe(verdict.report);
        if (status_of(identity) != Status::running) message += std::format(", in cycle {}", verdict.cycle.value);
        if (!verdict.element.empty()) xml += outcome(verdict.element, verdict.type, message);
        if (!printed.empty()) xml += "      <system-out>" + xml_text(printed) + "</system-out>\n";
        return xml + "    </testcase>\n";
    }

    std::string scripts_case() const {
        std::string message;
        for (const std::string& line : summary_.unfinished) message += (message.empty() ? "" : "\n") + line;
        return std::format("    <testcase classname=\"{}\" name=\"scripts\">\n{}    </testcase>\n", suite_,
                           outcome("failure", "unfinished", message));
    }

    /// Some viewers show only the attribute, and others only the text.
    static std::string outcome(std::string_view element, std::string_view type, std::string_view message) {
        return std::format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n", element, type, xml_attribute(message),
                           xml_text(message));
    }

    const Model& model_;
    const RunSummary& summary_;
    std::string suite_;
    std::vector<EndGroup>::const_iterator timeout_;
};

} // namespace

void make_room_for_junit(const fs::path& file, bool force) {
    require_replaceable(file, junit_file, force);
    const fs::path folder = fs::absolute(file).parent_path();
    std::error_code failure;
    fs::create_directories(folder, failure);
    if (!failure) fs::remove(file, failure);
    if (failure) throw Error("cannot write {}: {}", file.string(), failure.message());
    const TemporaryFolder is_writable(folder);
}

void write_junit(const fs::path& file, const Model& model, const RunSummary& summary, bool requires_scripts,
                 OutputSpool& output) {
    require_replaceable(file, junit_file, false); // The run may have taken hours.
    const TemporaryFolder folder(fs::absolute(file).parent_path());
    const fs::path draft = folder.path() / "draft";
    std::ofstream out(draft, std::ios::binary);
    JunitWriter(model, summary).write(out, requires_scripts, output);
    out.close();
    if (!out || std::rename(draft.c_str(), file.c_str()) != 0)
        throw Error("cannot write {}: {}", file.string(), std::strerror(errno));
}

} // namespace replay

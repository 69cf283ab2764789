// What a report says of the scope of a comparison of two runs: how they were set up, and what was left out.
#include "replay/bisect/comparison.hpp"
#include "replay/edit/state_transfer.hpp"
#include "replay/run/assignments.hpp"
#include "replay/run/injections.hpp"
#include "replay/run/written_files.hpp"
#include "state/file/stream.hpp"

#include <algorithm>
#include <format>
#include <map>

namespace replay {
namespace {

/// The first cycle of both runs in which their assignments differ, or `never`.
Cycle first_set_apart(const Run& a, const Run& b) {
    const Window both = overlap(a, b);
    for (Cycle cycle = both.from; cycle < both.to;
         cycle = std::min(a.assignments().next_after(cycle), b.assignments().next_after(cycle))) {
        std::vector<Assignment> of_a;
        for (const Assignment& one : a.assignments().at(cycle))
            of_a.push_back(carry(one, a.layout(), b.layout()).value_or(one));
        if (!set_the_same(of_a, b.assignments().at(cycle),
                          {.count = both.instances, .first_instance = both.first_instance}))
            return cycle;
    }
    return never;
}

bool same_live_input(const Run& a, const Run& b) {
    if (a.received_entries() != b.received_entries()) return false;
    for (std::size_t ring = 0; ring < a.model().inputs().received_rings(); ++ring) {
        const Log<LiveEntry>& ours = a.live_input()[ring];
        const std::optional<std::uint32_t> theirs = b.model().inputs().find_ring(a.model().inputs().rings[ring].name);
        if (!ours.empty() && !a.model().inputs().host.is_stream(ring) &&
            !(theirs && std::ranges::equal(ours, b.live_input()[*theirs], {}, &LiveEntry::entry, &LiveEntry::entry)))
            return false;
    }
    return true;
}

bool same_streams(const Run& a, const Run& b, std::optional<std::uint32_t> ModelInputs::Host::* ring) {
    const std::optional<std::uint32_t> ours = a.model().inputs().host.*ring;
    const std::optional<std::uint32_t> theirs = b.model().inputs().host.*ring;
    return !ours || !theirs || streams_agree(a.live_input()[*ours], b.live_input()[*theirs]);
}

void compare_invocations(const Run& a, const Run& b, std::vector<std::string>& lines) {
    const Invocation* ours = a.model().inputs().invocation;
    const Invocation* theirs = b.model().inputs().invocation;
    if (ours == nullptr || theirs == nullptr) return;
    const auto words = [](const Invocation& one) {
        std::string text;
        for (const std::string& plusarg : one.plusargs) text += (text.empty() ? "+" : " +") + plusarg;
        return text.empty() ? "none" : text;
    };
    if (ours->plusargs != theirs->plusargs)
        lines.push_back(std::format("the plusargs are {} in a and {} in b", words(*ours), words(*theirs)));
    if (ours->tests != theirs->tests) lines.emplace_back("the tables of tests differ");
    if (ours->loads != theirs->loads ||
        !std::ranges::equal(ours->given, theirs->given, {}, &Invocation::Given::contents, &Invocation::Given::contents))
        lines.emplace_back("the files that are loaded differ");
    const FileContents of_b = stored_files(b);
    for (const auto& [name, contents] : stored_files(a))
        if (const auto other = of_b.find(name); other != of_b.end() && other->second != contents)
            lines.push_back(std::format("the file {} differs", name));
}

} // namespace

std::vector<std::string> setup_differences(const Run& a, const Run& b) {
    const RunSetup& of_a = a.file().setup();
    const RunSetup& of_b = b.file().setup();
    std::vector<std::string> lines;
    if (const UserKernels* kernels = a.model().user_kernels()) {
        lines = kernel_differences(*kernels, *b.model().user_kernels());
    } else if (a.model().logic_digest() != b.model().logic_digest()) {
        lines.emplace_back("the designs differ");
        if (a.model().explainer() != nullptr && b.model().explainer() != nullptr)
            std::ranges::copy(a.model().explainer()->differences_from(*b.model().explainer()),
                              std::back_inserter(lines));
    }
    if (of_a.seed != of_b.seed) lines.push_back(std::format("the seed is {} in a and {} in b", of_a.seed, of_b.seed));
    if (of_a.init != of_b.init) lines.push_back(std::format("--init is {} in a and {} in b", of_a.init, of_b.init));
    compare_invocations(a, b, lines);
    if (!same_live_input(a, b)) lines.emplace_back("the live input differs");
    if (!same_streams(a, b, &ModelInputs::Host::inputs_ring)) lines.emplace_back("the harness gave other inputs");
    if (!same_streams(a, b, &ModelInputs::Host::calls_ring))
        lines.emplace_back("the calls of host code, or its replies, differ");
    if (const Cycle cycle = first_set_apart(a, b); cycle != never)
        lines.push_back(std::format("the testbenches set different things, first at cycle {}", cycle.value));
    for (const auto& [side, ours, theirs] : {std::tuple('a', &a, &b), std::tuple('b', &b, &a)}) {
        if (const std::vector<Fork>& forks = ours->file().setup().forks; !forks.empty())
            lines.push_back(
                std::format("{} was forked from {} at cycle {}", side, forks.back().parent, forks.back().cycle.value));
        for (const Injection& injection : ours->file().inputs().injections) {
            if (!also_flips(*theirs, injection, *ours))
                lines.push_back(std::format("only {} flips {}", side, describe(injection, ours->layout())));
        }
    }
    return lines;
}

void note_gaps(const Pairing& pairing, const std::function<bool(const RingPair&)>& has_entries, BisectReport& report) {
    const Pairing::Unmatched& unmatched = pairing.unmatched();
    std::vector<std::string> gaps;
    const auto add = [&](std::string_view one, std::string_view many, const std::vector<std::string>& names) {
        if (!names.empty()) gaps.push_back(std::format("{} {}", names.size() == 1 ? one : many, some_of(names)));
    };
    std::vector<std::string> rings;
    for (const RingPair& ring : unmatched.rings) {
        if (has_entries(ring)) rings.push_back(ring.name);
    }
    add("the entries of ring", "the entries of rings", rings);
    if (report.guarantee != Guarantee::ring_content) {
        add("the output", "the outputs", unmatched.outputs);
        add("the state", "the state", unmatched.state);
        add("the state", "the state", unmatched.misfits);
        add("some bits of", "some bits of", unmatched.bits);
    }
    for (const int side : {0, 1}) {
        if (const std::uint32_t more = pairing.run(side).instances() - report.compared.instances; more > 0)
            gaps.push_back(std::format("{} more instance{} of {}", more, more == 1 ? "" : "s", side == 0 ? 'a' : 'b'));
    }
    for (const std::string& gap : gaps) {
        report.extent += &gap != gaps.data()     ? "; "
                         : report.extent.empty() ? "in what was compared, which leaves out "
                                                 : ". That leaves out ";
        report.extent += gap;
    }
    report.doubt_names("the ring", rings, "only one side has the entries");
    if (report.guarantee == Guarantee::ring_content) return;
    report.doubt_names("the output", unmatched.outputs, "one side lacks some or all of the bits");
    report.doubt_names("the state element", unmatched.misfits, "the two sides have different shapes");
    // A renamed register is no gap as long as its effects are compared. Without any, the state is the result.
    if (report.matching.outputs == 0 && !unmatched.state.empty() && std::ranges::none_of(pairing.rings(), has_entries))
        report.doubt_names("the state element", unmatched.state,
                           "one side lacks the name, and there are no outputs to go by");
}

} // namespace replay

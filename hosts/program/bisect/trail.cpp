#include "hosts/program/bisect/trail.hpp"

#include "support/compression.hpp"
#include "support/files.hpp"

namespace replay::program {
namespace {

/// Then a count of probes. Each is its size and a zstd frame, which holds the counts of its digests and its writes, the
/// digests, and for each write its Effect, the size of its values, and those.
constexpr std::string_view trail_magic = "replay program trail 1\n";

} // namespace

std::string Trail::make(const Recording& recording, const std::vector<std::string>& command, std::uint64_t from,
                        std::uint64_t to, Observer& observer) {
    Rerun rerun(recording, command, {.checks_code = true, .from = from, .to = to}, from, observer);
    Recording::Reader reader(recording);
    Trace recorded([&](Entry& entry) { return reader.next(entry); });
    std::string probes;
    std::uint64_t count = 0;
    while (const std::optional<Step> step = rerun.trace().next()) {
        if (!step->is_launch()) continue;
        std::optional<Step> expected;
        while ((expected = recorded.next()) && !(expected->is_launch() && expected->launches == step->launches)) {
        }
        if (!expected || expected->call.head<Call>().identity != step->call.head<Call>().identity ||
            expected->call.head<Launch>().code != step->call.head<Launch>().code)
            throw Error("at launch {}, this is not the program, or not the device, that {} was recorded with",
                        step->launches + 1, recording.name());
        if (step->launches < from || !step->state) continue;
        std::string bytes(raw(std::array<std::uint64_t, 2>{step->state->size(), step->writes.size()}));
        bytes += raw(*step->state);
        for (const auto& [effect, values] : step->writes)
            bytes.append(raw(effect)).append(raw(std::uint64_t{values.size()})).append(values);
        const std::string frame = compress(bytes);
        probes.append(raw(std::uint64_t{frame.size()})).append(frame);
        ++count;
    }
    if (count != to - from) throw Error("{} before launch {}", rerun.session().ending(), to);
    return std::string(trail_magic).append(raw(std::array{recording.file().setup().seed, from, count})).append(probes);
}

Trail::Trail(const std::filesystem::path& path) {
    const std::string bytes = read_file(path);
    if (!bytes.starts_with(trail_magic))
        throw Error("{} is neither a recording of a program nor a trail of one", path.string());
    try {
        Cursor cursor(std::string_view(bytes).substr(trail_magic.size()));
        recording_ = cursor.take<std::uint64_t>();
        from_ = cursor.take<std::uint64_t>();
        std::size_t allowed = (std::size_t{1} << 30) + 128 * bytes.size();
        for (auto left = cursor.take<std::uint64_t>(); left > 0; --left) {
            const std::string plain = decompress(cursor.bytes(cursor.take<std::uint64_t>()), allowed).value_or("");
            allowed -= plain.size();
            Cursor probe(plain);
            const auto [digests, writes] = probe.take<std::array<std::uint64_t, 2>>();
            Step& step = probes_.emplace_back(Step{.state = probe.take<RegionDigest>(digests)});
            while (step.writes.size() < writes) {
                const auto effect = probe.take<Effect>();
                step.writes.push_back({effect, std::string(probe.bytes(probe.take<std::uint64_t>()))});
            }
        }
    } catch (const Error&) {
        throw Error("{} is not a whole trail, as `replay bisect --trail` prints one", path.string());
    }
}

void Trail::apply(Step& step) const {
    if (!step.is_launch() || step.launches - from_ >= probes_.size()) return;
    step.state = probes_[step.launches - from_].state;
    step.writes = probes_[step.launches - from_].writes;
    step.is_probed = true;
}

} // namespace replay::program

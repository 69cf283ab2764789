#include "replay/record/run_host_code.hpp"

#include "support/error.hpp"

namespace replay {

void require_one_instance(const Model& model, std::uint32_t instances) {
    if (instances > 1 && model.inputs().host.is_needed())
        throw Error("this design calls host code, whose variables {} instances would share; give each a process of its "
                    "own, with `replay run --instance I`",
                    instances);
}

RunHostCode::RunHostCode(const Model& model, const RunOptions& options, std::uint32_t instances, RunHost& host)
    : rings_(model.inputs().host), host_(host) {
    if (!rings_.is_needed()) return;
    if (options.host_code == nullptr && options.is_stepped)
        throw Error("this design needs host code, which cannot follow a Simulator back to an earlier state; record it "
                    "with `replay run` or its own testbench, and open the recording");
    if (options.host_code == nullptr) return;
    require_one_instance(model, instances);
    link_ = std::make_unique<HostLink>(*options.host_code, std::bind_front(&RunHost::receive_early, &host));
}

void RunHostCode::start(LiveInput logged) {
    if (!link_) return;
    if (rings_.inputs_ring) inputs.start = stream_size(logged[*rings_.inputs_ring]);
    if (rings_.calls_ring && !logged[*rings_.calls_ring].empty()) link_->repeat(logged[*rings_.calls_ring]);
}

void RunHostCode::deliver(const RingEntries& entries) {
    if (link_) return host_.receive(link_->take_unshown(entries));
    host_.receive(entries);
}

bool RunHostCode::holds_much() const {
    constexpr std::size_t much = 1 << 15;
    return link_ && inputs.words.size() + link_->calls().words.size() >= much;
}

Log<LiveEntry> RunHostCode::take_input(Cycle now) {
    Log<LiveEntry> log;
    if (link_ && rings_.inputs_ring) inputs.move_to(log, *rings_.inputs_ring, now);
    if (link_ && rings_.calls_ring) link_->calls().move_to(log, *rings_.calls_ring, now);
    return log;
}

} // namespace replay

#pragma once

#include "design/netlist/netlist.hpp"
#include "runtime/model/outputs.hpp"

namespace replay {

class DesignOutputs final : public ModelOutputs {
public:
    /// The netlist must outlive it.
    explicit DesignOutputs(const Netlist& netlist) : netlist_(netlist) {}

    std::uint32_t ring_of(const RingEntry& entry) const override;
    bool printed(std::uint32_t ring) const override { return netlist_.rings[ring].printed; }
    std::string heading(std::uint32_t ring) const override;
    std::string text(const RingEntry& entry) const override;
    std::string json(const RingEntry& entry) const override;
    bool is_implicit(std::uint32_t ring) const override;
    std::string warning(const RingEntry& entry) const override;
    bool is_continued(const RingEntry& entry) const override;
    std::optional<std::uint32_t> file_ring() const override;
    std::optional<FileEvent> file_event(const RingEntry& entry) const override;
    std::span<const TableHeading> tables() const override { return netlist_.tables; }
    std::vector<Counter> cover_points() const override;
    EndReport explain_end(std::span<const Word> image) const override;
    std::vector<EndSite> end_sites() const override;

private:
    EndReport report_of(const Emit& emit) const;

    const Netlist& netlist_;
};

} // namespace replay

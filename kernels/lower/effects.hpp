#pragma once

#include "kernels/lower/tallies.hpp"

#include <map>

namespace replay::kernels {

/// What a cycle does besides changing registers: history, ring entries, memory writes and the instance's status.
class Effects {
public:
    /// `tracked` and `keep_tables` are as in EngineOptions.
    Effects(Machine& machine, const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables);

    Tallies& tallies() { return tallies_; }

    /// `digest` is the outputs' digest as the cycle starts.
    void begin_cycle(const Value& digest);

    /// In place of those of a running instance.
    void set_status(Ref status, Ref cause);

    void add_outputs(Ref condition);
    /// Gives the flag of a trigger.
    using Fired = std::function<Ref(const Trigger&)>;
    /// One round's emits and tallies. `prints` is for the emits that do not end the instance.
    void emit(const Fired& fired, const Fired& prints);
    /// The enable and the payload of each emit that waits to settle, by site.
    using Watched = std::map<std::uint32_t, Value>;
    Watched watch();
    /// Those emits, if the design has settled. `cycle_starts` is set if that was after the inputs changed.
    void emit_settled(const Watched& before, Ref has_settled, Ref cycle_starts);
    void write(std::uint32_t memory, std::span<const PortWrite> ports);
    void add_tracked_registers(Ref condition);

    /// From here on, if `condition` is set, nothing leaves a mark.
    void fail_to_settle(Ref condition, Ref cause);
    Ref stuck() const { return to_flag(as_, machine_[stuck_]); }

    Ref status() const;
    Ref cause() const { return to_word(as_, machine_[cause_]); }
    const Value& digest() const { return machine_[digest_]; }

private:
    struct Firing {
        std::uint32_t site;
        Ref happens; ///< Never after an earlier round has ended the instance.
    };
    void fire(const Firing& firing, std::vector<Firing>& firings);
    /// Of one round. A failure wins over a finish, and otherwise the first site.
    void end(std::span<const Firing> firings);
    Ref salt(Word key) const;
    /// `sign` is Code::add or Code::subtract.
    void add_word(Ref condition, Ref word, Ref salt, Code sign = Code::add);
    void add_change(std::uint32_t memory, std::optional<Ref> page, const WordWrite& write);
    void add_value(Ref condition, const Value& value, Word key);
    bool tracks(const Element& element) const;

    Machine& machine_;
    Assembler& as_;
    const PlacedDesign& design_;
    std::vector<bool> tracked_;
    Slot digest_;
    Slot status_;
    Slot cause_;
    Slot stuck_;
    Tallies tallies_;
};

} // namespace replay::kernels

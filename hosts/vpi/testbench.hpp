// The host's side of VPI: when callbacks are called, and when writes take effect.
//
// The design's threads send events (design/process/vpi/threads.cpp). For each, this calls the callbacks that are due,
// and replies with the writes that they have made and the events that they wait for. So a clock's edge goes:
//
//     timer     The clock's callback writes 1, inertially.      Reply: ask for `settled` and the next timer.
//     settled   Inertial writes are due.                        Reply: write the clock, and then `again`.
//     again     The edge's callbacks read, and write inputs.    Reply: ask for `settled`. The flops now take the edge.
//     settled                                                   Reply: write those inputs.
#pragma once

#include "hosts/vpi/journal.hpp"
#include "hosts/vpi/reach.hpp"
#include "runtime/host/host_code.hpp"

#include <deque>

namespace replay::vpi {

/// Comes out of the run. It must start again with a design that has Testbench::reach().
struct BeyondReach {};

/// There is one in a process, which the VPI routines find.
class Testbench final : public HostCode {
public:
    /// `arguments` are for vpi_get_vlog_info().
    Testbench(std::shared_ptr<const Model> model, VpiHierarchy hierarchy, std::vector<std::string> arguments);
    ~Testbench() override;
    Testbench(const Testbench&) = delete;
    Testbench& operator=(const Testbench&) = delete;
    static Testbench* current();

    /// Loads a VPI module, and calls its startup routines.
    void load(const std::string& library) const;

    void answer(Exchange& exchange) override;
    const std::vector<VpiSlot>& reach() const { return reach_.slots(); }
    /// The next run is of this design. No callback is called until it has come as far as the last.
    void start_again(std::shared_ptr<const Model> model, const VpiHierarchy& hierarchy);
    bool is_catching_up() const { return journal_.is_playing(); }

    /// Whether a callback waits for the end, and so may read the last image.
    bool awaits_end() const { return !at_end_.empty(); }
    /// The image may be empty. Throws Error if a routine has failed.
    void end(ConstImage last);

    // For the routines. They throw Error.
    Objects& objects() { return objects_; }
    std::vector<std::string>& arguments() { return arguments_; }
    std::uint32_t precision() const { return signals_.netlist().boundary->precision; }
    std::uint64_t now() const { return now_; }
    void read(const Object& object, Value& value) { signals_.read(object, value); }
    void write(Object& object, Value value, PLI_INT32 how);
    Callback& add_callback(const s_cb_data& data);
    void remove_callback(Callback& callback);
    void finish() { is_finished_ = true; }
    /// cocotb does not look for errors, so the first one ends the run.
    std::string failure;

private:
    struct Write {
        Object* object; ///< Null if a later one has taken its place.
        Value value;
    };

    void handle(Word event);
    void call_once(Callbacks& callbacks, std::uint64_t due = 0);
    void call_on_change(Variable& variable);
    Value last_heard(const Object& object);
    void call(s_cb_data data, s_vpi_value* value = nullptr) const;
    void apply(Object& object, const Value& value, PLI_INT32 how);
    void ask_for_events();
    void ask_for_timer(std::uint64_t time);
    void give_turn(Exchange& exchange, bool goes_on);
    std::uint64_t from_ticks(std::uint64_t ticks) const { return ticks / ticks_in_unit_; }

    const VpiHierarchy hierarchy_;
    std::vector<std::string> arguments_;
    Signals signals_;
    Objects objects_{hierarchy_, signals_};
    Reach reach_;
    Journal journal_;
    std::uint64_t ticks_in_unit_ = 1;

    std::uint64_t now_ = 0; ///< In the design's precision, as are all times here.
    std::uint64_t serial_ = 0;
    Callbacks at_start_;
    Callbacks at_end_;
    Callbacks timers_;
    Callbacks read_write_;
    Callbacks read_only_;
    Callbacks next_time_;
    Callbacks never_;
    const Variable* changed_ = nullptr; ///< Whose callbacks are being called.
    bool is_finished_ = false;
    bool has_told_finish_ = false;

    std::vector<Write> inertial_;    ///< They wait for the design to settle,
    std::deque<Write> due_;          ///< and these for the callbacks of one before them.
    std::vector<Variable*> written_; ///< Those with callbacks, which have yet to be looked at.
    std::vector<Variable*> awaited_; ///< They may need a watch.

    // The design's threads that wait to send an event.
    std::vector<std::uint64_t> alarms_; ///< The earliest last.
    bool awaits_settling_ = false;
    bool awaits_read_only_ = false;
    std::set<Word> watching_;
    std::map<Word, Variable*> watched_; ///< By slot, as is the one before.

    Journal::Turn turn_;
    std::size_t given_ = 0; ///< Of its commands.
    Value scratch_;
};

} // namespace replay::vpi

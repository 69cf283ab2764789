#include "hosts/vpi/testbench.hpp"

#include "design/process/ir.hpp"
#include "design/process/vpi/messages.hpp"
#include "hosts/vpi/values.hpp"
#include "kernels/machine/host.hpp"
#include "runtime/shared_library.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace replay::vpi {
namespace {

Testbench* current_testbench = nullptr;

bool covers(const Object& outer, const Object& inner) {
    return outer.offset <= inner.offset && inner.offset + inner.width() <= outer.offset + outer.width();
}

bool has_callbacks(const Variable* variable) { return !variable->callbacks.empty(); }

} // namespace

Testbench::Testbench(std::shared_ptr<const Model> model, VpiHierarchy hierarchy, std::vector<std::string> arguments)
    : hierarchy_(std::move(hierarchy)), arguments_(std::move(arguments)) {
    signals_.use(std::move(model), hierarchy_);
    const Boundary& boundary = *signals_.netlist().boundary;
    if (!boundary.routines.empty())
        throw Error("a design under a VPI testbench cannot have DPI functions, such as '{}'",
                    boundary.routines[0].name);
    reach_.use(boundary.setup.reach);
    ticks_in_unit_ = process::power_of_ten(boundary.precision) / signals_.netlist().tick_femtoseconds;
    current_testbench = this;
}

Testbench::~Testbench() { current_testbench = nullptr; }

Testbench* Testbench::current() { return current_testbench; }

void Testbench::load(const std::string& library) const {
    using Routine = void (*)();
    const SharedLibrary loaded({&library, 1});
    for (const auto* each = static_cast<const Routine*>(loaded["vlog_startup_routines"].address); *each != nullptr;)
        (*each++)();
    if (!failure.empty()) throw Error("{}", failure);
}

void Testbench::start_again(std::shared_ptr<const Model> model, const VpiHierarchy& hierarchy) {
    const auto lines = signals_.netlist().lines;
    signals_.use(std::move(model), hierarchy);
    if (signals_.netlist().lines != lines)
        throw Error("the sources were edited while the test ran, and it has now gone beyond what was compiled of them; "
                    "run it again");
    reach_.use(signals_.netlist().boundary->setup.reach);
    watching_.clear();
    journal_.rewind();
}

void Testbench::answer(Exchange& exchange) {
    const Word event = exchange.take_word();
    const machine::Caller& caller = *exchange.caller;
    const std::uint64_t time = from_ticks(caller.now);
    if (event != vpi_event::again) {
        turn_.event = event;
        turn_.time = time;
        turn_.commands.clear();
        turn_.watches.clear();
        turn_.unwatches = false;
        given_ = 0;
    }
    if (is_catching_up()) {
        journal_.play(turn_);
        if (is_catching_up()) return give_turn(exchange, false);
        // The turn that went beyond the reach goes on. What it has done so far is in the journal already.
        give_turn(exchange, true);
        turn_.commands.clear();
        turn_.watches.clear();
        turn_.event = vpi_event::again;
        turn_.unwatches = false;
        given_ = 0;
        for (auto& [name, variable] : signals_.variables())
            if (has_callbacks(&variable)) written_.push_back(awaited_.emplace_back(&variable));
        return;
    }

    signals_.look_at(
        caller.image,
        [&](std::uint32_t memory, std::uint64_t word) { return caller.platform->read_sparse(memory, word); },
        caller.now);
    if (std::exchange(now_, time) != time) call_once(next_time_);
    handle(event);
    for (; !due_.empty() && written_.empty(); due_.pop_front())
        if (due_.front().object != nullptr) apply(*due_.front().object, due_.front().value, vpiNoDelay);
    const bool goes_on = !written_.empty() && !is_finished_;
    if (!goes_on) ask_for_events();
    signals_.look_at(nullptr, {}, caller.now);
    if (!failure.empty()) throw Error("{}", failure);

    if (is_finished_) {
        // What the last callback has written beyond the reach can no longer matter.
        if (reach_.has_grown()) turn_.commands.resize(given_);
        exchange.given.assign(turn_.commands.begin() + static_cast<std::ptrdiff_t>(given_), turn_.commands.end());
        return exchange.give(std::exchange(has_told_finish_, true) ? vpi_command::unwatch : vpi_command::finish);
    }
    turn_.unwatches &= !reach_.has_grown();
    if (!goes_on || reach_.has_grown()) journal_.add(turn_);
    if (reach_.has_grown()) {
        reach_.add_guesses(objects_, signals_.netlist().top);
        throw BeyondReach();
    }
    give_turn(exchange, goes_on);
}

void Testbench::give_turn(Exchange& exchange, bool goes_on) {
    exchange.given.assign(turn_.commands.begin() + static_cast<std::ptrdiff_t>(given_), turn_.commands.end());
    given_ = turn_.commands.size();
    for (const Word slot : turn_.watches)
        if (watching_.insert(slot).second) exchange.give(vpi_command::first_slot + slot);
    if (goes_on) return exchange.give(vpi_command::again);
    if (turn_.unwatches) watching_.erase(turn_.event - vpi_event::first_slot);
    exchange.give(turn_.unwatches ? vpi_command::unwatch : vpi_command::done);
}

void Testbench::handle(Word event) {
    switch (event) {
    case vpi_event::start: return call_once(at_start_);
    case vpi_event::timer: alarms_.pop_back(); return call_once(timers_, now_);
    case vpi_event::settled:
        awaits_settling_ = false;
        // A callback for ReadWrite sees what earlier writes have led to.
        if (inertial_.empty()) call_once(read_write_);
        std::ranges::move(inertial_, std::back_inserter(due_));
        return inertial_.clear();
    case vpi_event::read_only: awaits_read_only_ = false; return call_once(read_only_);
    case vpi_event::again:
        for (Variable* const variable : std::exchange(written_, {})) call_on_change(*variable);
        return;
    default: return call_on_change(*watched_.at(event - vpi_event::first_slot));
    }
}

void Testbench::call(s_cb_data data, s_vpi_value* value) const {
    s_vpi_time time{vpiSimTime, static_cast<Word>(now_ >> word_bits), static_cast<Word>(now_), 0};
    data.time = &time;
    data.value = value;
    if (!is_finished_ || data.reason == cbEndOfSimulation) data.cb_rtn(&data);
}

/// Those that are added meanwhile wait for the next time.
void Testbench::call_once(Callbacks& callbacks, std::uint64_t due) {
    const CallbackKey last{due, serial_};
    while (!callbacks.empty() && callbacks.begin()->first <= last) {
        const auto held = callbacks.extract(callbacks.begin());
        held.mapped().queue = nullptr;
        call(held.mapped().data);
    }
}

/// The newest first, as in Icarus Verilog. Each may add and remove any.
void Testbench::call_on_change(Variable& variable) {
    variable.unheard.clear();
    changed_ = &variable;
    for (CallbackKey below{0, serial_ + 1};;) {
        auto next = variable.callbacks.lower_bound(below);
        if (next == variable.callbacks.begin()) break;
        Callback& callback = (--next)->second;
        below = callback.key;
        const auto& object = *static_cast<const Object*>(from_handle(callback.data.obj));
        signals_.read(object, scratch_);
        if (scratch_ == callback.last) continue;
        Value now = callback.last = scratch_;
        // cocotb asks for an integer, whatever the type.
        s_vpi_value value{callback.format, {}};
        if (value.format != vpiSuppressVal && (value.format != vpiIntVal || object.type->kind < Type::Kind::real))
            export_value(now, *object.type, value);
        call(callback.data, &value);
    }
    changed_ = nullptr;
}

Callback& Testbench::add_callback(const s_cb_data& data) {
    Callback added{{Handle::Kind::callback}, data};
    added.key.second = ++serial_;
    switch (data.reason) {
    case cbStartOfSimulation: added.queue = &at_start_; break;
    case cbEndOfSimulation: added.queue = &at_end_; break;
    case cbReadWriteSynch: added.queue = &read_write_; break;
    case cbReadOnlySynch: added.queue = &read_only_; break;
    case cbNextSimTime: added.queue = &next_time_; break;
    case cbAfterDelay: {
        const std::uint64_t delay = std::uint64_t{data.time->high} << word_bits | data.time->low;
        added.queue = delay == 0 ? &read_write_ : &timers_;
        if (delay != 0) added.key.first = now_ + std::min(delay, UINT64_MAX - now_);
        break;
    }
    case cbValueChange: {
        const auto& object = *static_cast<const Object*>(from_handle(data.obj));
        if (data.value != nullptr) added.format = data.value->format;
        added.last = last_heard(object);
        // A parameter never changes.
        added.queue = object.variable != nullptr ? &object.variable->callbacks : &never_;
        if (object.variable != nullptr && object.variable->input == nullptr) awaited_.push_back(object.variable);
        break;
    }
    default: throw Error("there is no callback for the reason {}", data.reason);
    }
    Callbacks& queue = *added.queue;
    return queue.emplace_hint(queue.end(), added.key, std::move(added))->second;
}

/// Flops change together here, and one after the other in an event simulator. So if the callback for one replaces that
/// for another, as a loop over First() does, the second change is still to come.
void Testbench::remove_callback(Callback& callback) {
    if (callback.queue == nullptr) return;
    if (callback.data.reason == cbValueChange) {
        const auto* object = static_cast<const Object*>(from_handle(callback.data.obj));
        if (Variable* const variable = object->variable; variable != nullptr && variable != changed_) {
            if (std::exchange(variable->unheard_at, now_) != now_) variable->unheard.clear();
            signals_.read(*object, scratch_);
            if (scratch_ != callback.last) variable->unheard[object] = callback.last;
        }
    }
    callback.queue->erase(CallbackKey(callback.key));
}

Value Testbench::last_heard(const Object& object) {
    const Variable* const variable = object.variable;
    if (variable != nullptr && variable->unheard_at == now_ && variable->unheard.contains(&object))
        return variable->unheard.at(&object);
    Value value;
    signals_.read(object, value);
    return value;
}

void Testbench::write(Object& object, Value value, PLI_INT32 how) {
    if (how != vpiInertialDelay) return apply(object, value, how);
    if (object.queued < inertial_.size() && inertial_[object.queued].object == &object)
        inertial_[object.queued].object = nullptr;
    object.queued = inertial_.size();
    inertial_.push_back({&object, std::move(value)});
}

void Testbench::apply(Object& object, const Value& value, PLI_INT32 how) {
    Variable& variable = *object.variable;
    const bool is_write = how == vpiNoDelay;
    if (is_write && std::ranges::any_of(variable.forced, [&](const Object* held) { return covers(*held, object); }))
        return;
    const Object::Part& part = is_write ? reach_.to_write(object) : reach_.to_force(object);
    if (how == vpiReleaseFlag)
        std::erase_if(variable.forced, [&](const Object* held) { return covers(object, *held); });
    if (how == vpiForceFlag && std::ranges::count(variable.forced, &object) == 0) variable.forced.push_back(&object);
    if (how != vpiReleaseFlag) signals_.expect(object, value);
    variable.unheard.clear();

    const Value* whole = &value;
    if (part.width != object.width()) {
        signals_.read(variable, part.offset, part.width, scratch_);
        whole = &scratch_;
    }
    const bool floats = is_write && !object.is_string() && whole->find_first_not_of('z') == Value::npos;
    turn_.commands.push_back(vpi_command::first_slot + part.slot);
    turn_.commands.push_back(part.number | (floats || how == vpiReleaseFlag ? vpi_command::releases : 0));
    (object.is_string() ? append_string : append_bits)(*whole, turn_.commands);

    Variable* const input = variable.input != nullptr ? variable.input : &variable;
    if (has_callbacks(input)) written_.push_back(input);
    std::ranges::copy_if(input->aliases, std::back_inserter(written_), has_callbacks);
}

void Testbench::ask_for_events() {
    for (Variable* const variable : awaited_) {
        if (variable->input != nullptr || !has_callbacks(variable)) continue;
        const Word slot = reach_.to_watch(*variable);
        watched_[slot] = variable;
        if (!watching_.contains(slot)) turn_.watches.push_back(slot);
    }
    awaited_.clear();
    if (turn_.event >= vpi_event::first_slot)
        turn_.unwatches = !has_callbacks(watched_.at(turn_.event - vpi_event::first_slot));

    const bool needs_settling = !inertial_.empty() || !read_write_.empty();
    if (needs_settling && !std::exchange(awaits_settling_, true)) turn_.commands.push_back(vpi_command::settled);
    // Only when a time step is over is it known when the next one is.
    const bool is_over = turn_.event == vpi_event::read_only;
    if ((!read_only_.empty() || (!next_time_.empty() && !is_over)) && !std::exchange(awaits_read_only_, true))
        turn_.commands.push_back(vpi_command::read_only);
    if (!timers_.empty()) ask_for_timer(timers_.begin()->first.first);
    if (!next_time_.empty() && is_over) ask_for_timer(from_ticks(signals_.next_event()));
}

/// The design has only the timers that were the earliest when they were asked for. So those that the testbench has
/// removed, such as its timeouts, do not pile up there.
void Testbench::ask_for_timer(std::uint64_t time) {
    if (time >= from_ticks(UINT64_MAX) || (!alarms_.empty() && alarms_.back() <= time)) return;
    alarms_.push_back(time);
    turn_.commands.insert(turn_.commands.end(), {vpi_command::timer, static_cast<Word>(time - now_),
                                                 static_cast<Word>((time - now_) >> word_bits)});
}

void Testbench::end(ConstImage last) {
    std::uint64_t ticks = now_ * ticks_in_unit_;
    if (!last.empty()) {
        // Logic may have ended the instance without the machine, within its last cycle.
        const std::uint64_t cycles = std::max<std::uint64_t>(cycle_of(last).value, 1) - 1;
        ticks = std::max(signals_.machine_word(last.words().data(), machine::word::now),
                         cycles * 2 * signals_.netlist().clocks[0].half_period);
    }
    now_ = std::max(now_, from_ticks(ticks));
    const auto sparse_word = [last](std::uint32_t memory, std::uint64_t word) {
        return last.memories()[memory].word(word);
    };
    signals_.look_at(last.words().data(), sparse_word, ticks);
    call_once(at_end_);
    signals_.look_at(nullptr, {}, ticks);
}

} // namespace replay::vpi

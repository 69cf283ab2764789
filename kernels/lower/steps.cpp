// A cycle of a design with a process machine, one step for each turn of the program's loop.
//
// When timers fire and which nets the machine changes is known only as the lane runs. So nothing is scheduled here. A
// step does what runtime/interp/time_steps.cpp does in one turn of its loop: it applies what the step before has
// decided, and then calls the machine, or takes a round, or finds that the time step is over and picks the next. Each
// piece of logic is there once, under the flag of its edge.
//
// The machine runs after the step, on the image in memory. So all that it shares with logic is loaded and stored here,
// and is no variable of the program.
#include "kernels/lower/steps.hpp"

#include "kernels/device/launch.hpp"
#include "kernels/device/steps.hpp"
#include "kernels/lower/senses.hpp"
#include "kernels/lower/settler.hpp"
#include "kernels/lower/watcher.hpp"
#include "kernels/machine/placed.hpp"
#include "kernels/machine/tables.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

namespace word = replay::machine::word;
using replay::machine::Phase;

class StepWriter {
public:
    StepWriter(Program& program, const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables)
        : design_(design), netlist_(design.netlist), processes_(*netlist_.processes), as_(program),
          machine_(as_, design), effects_(machine_, design, tracked, keep_tables), settler_(machine_, effects_, design),
          watcher_(machine_, design), memory_(machine_.memories().base(processes_.memory)),
          kept_(machine_.memories().tables().end),
          next_kept_(kept_ + kept::edges + 2 * static_cast<Word>(netlist_.clocks.size())),
          is_shared_(netlist_.registers.size()) {
        for (const Processes::Variable& variable : processes_.variables)
            if (variable.home == Processes::Variable::Home::registers)
                std::fill_n(is_shared_.begin() + variable.index, variable.count, true);
        program.regions.insert(program.regions.end(), {shared_region, kept_});
        program.steps = {.kept = kept_,
                         .clock_count = static_cast<Word>(netlist_.clocks.size()),
                         .cycle_ticks = 2 * netlist_.clocks[0].half_period,
                         .skips_idle_cycles = replay::machine::skips_idle_cycles(design, !tracked.empty())};
    }

    void write() {
        effects_.tallies().begin_batch();
        as_.open(Code::cycles);
        read_state();
        apply_changes();
        settler_.settle_latches();
        decide();
        take_round();
        conclude();
        effects_.tallies().end_cycle();
        const Ref attends = write_state();
        as_.close(Code::next_cycle, attends);
        effects_.tallies().end_batch();
        finish();
    }

private:
    /// What the machine shares with logic, other than memories, is counted from the start of the image.
    static constexpr Word shared_region = 0;

    /// A flag that one step leaves for the next.
    struct Flag {
        Ref now{};
        Word offset = 0;
    };

    Ref no(Ref flag) { return as_.invert(flag); }
    template <typename... More>
    Ref all(Ref first, More... more) {
        ((first = as_.both(first, more)), ...);
        return first;
    }
    template <typename... More>
    Ref any(Ref first, More... more) {
        ((first = as_.either(first, more)), ...);
        return first;
    }
    Value ticks(std::uint64_t count) { return constant_value(as_, Bits(long_bits, count)); }
    Value choose(Ref flag, const Value& if_set, const Value& if_clear) {
        return lower_mux(as_, flag, if_set, if_clear);
    }
    Value earlier(const Value& a, const Value& b) { return choose(lower_less(as_, a, b), a, b); }

    Value get(Word offset, std::uint32_t width) {
        std::vector<Ref> parts;
        for (std::uint32_t bit = 0; bit < width; bit += word_bits, ++offset) {
            const auto [entry, added] = variables_.try_emplace(offset);
            if (added)
                entry->second = as_.add_variable({Variable::Kind::image, width == 1, low_mask(width - bit), offset});
            parts.push_back(as_.get(entry->second));
        }
        return {parts, width};
    }

    /// It takes effect as the step ends.
    void put(Word offset, const Value& value) {
        for (const Ref part : to_natural(as_, value)) sets_.emplace_back(variables_.at(offset++), part);
    }

    Word keep(std::uint32_t width) {
        return std::exchange(next_kept_, next_kept_ + static_cast<Word>(words_for(width)));
    }
    Flag flag() {
        const Word offset = keep(1);
        return {to_flag(as_, get(offset, 1)), offset};
    }
    void put(const Flag& flag, Ref next) { put(flag.offset, {next, 1}); }

    Value load(Word region, Word index, std::uint32_t width) {
        std::vector<Ref> parts;
        for (std::uint32_t bit = 0; bit < width; bit += word_bits)
            parts.push_back(
                as_.op(Code::bit_and, as_.load(Code::load, region, as_.word(index++)), low_mask(width - bit)));
        return {parts, width};
    }

    void store(Ref condition, Word region, Word index, const Value& value) {
        for (const Ref part : to_words(as_, value))
            as_.store(region, condition, as_.word(index++), part, as_.word(~Word{0}));
    }

    Word offset_of(std::uint32_t reg) const { return static_cast<Word>(design_.map.registers[reg]->offset); }

    void read_state() {
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) {
            const std::uint32_t width = netlist_.registers[reg].initial.width();
            machine_.set(static_cast<Slot>(reg),
                         at_start_.emplace_back(is_shared_[reg] ? load(shared_region, offset_of(reg), width)
                                                                : get(offset_of(reg), width)));
        }
        restarts_ = {to_flag(as_, get(kept_ + kept::restarts, 1)), kept_ + kept::restarts};
        for (Flag* each : {&starts_, &in_inputs_, &begins_, &toggles_, &pending_, &called_}) *each = flag();
        now_ = get(kept_ + kept::now, long_bits);
        if (!processes_.time) now_ = choose(called_.now, load(memory_, word::now, long_bits), now_);
        cycle_ = get(image_word::cycle, long_bits);
        machine_.set(machine_.time, now_);
        machine_.set(machine_.cycle, get(kept_ + kept::cycle, long_bits));
        machine_.set(machine_.seed, get(image_word::seed, long_bits));
        machine_.set(machine_.instance, get(image_word::instance, long_bits));
        next_free_ = load(shared_region, machine_.memories().tables().next_free, word_bits);
        machine_.set(machine_.next_free, next_free_);
        effects_.begin_cycle(get(image_word::outputs_digest, long_bits));
        // The image's own status changes only as the cycle ends.
        status_ = keep(word_bits);
        get(image_word::status, word_bits);
        effects_.set_status(to_word(as_, get(status_, word_bits)), to_word(as_, get(image_word::cause, word_bits)));
        for (const Slot level : settler_.levels()) machine_.set(level, get(levels_.emplace_back(keep(1)), 1));
    }

    /// A new cycle's inputs, or the edges of clocks.
    void apply_changes() {
        watcher_.sample(cycle_, starts_.now);
        for (const auto& [site, value] : effects_.watch()) {
            const Word offset = keep(value.width());
            put(offset, watched_[site] = choose(begins_.now, value, get(offset, value.width())));
        }
        machine_.set(machine_.cycle, choose(starts_.now, cycle_, machine_[machine_.cycle]));
        std::vector<Value> inputs;
        for (const Input& input : netlist_.inputs) inputs.push_back(machine_.value(input.value));
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Target target{.reg = netlist_.inputs[i].reg};
            settler_.assign(target, choose(starts_.now, inputs[i], settler_.held(target, inputs[i].width())));
        }
        for (Word offset = kept_ + kept::edges; const Clock& clock : netlist_.clocks) {
            const Value edge = get(offset, long_bits);
            const Ref turns =
                netlist_.clocks.size() == 1 ? toggles_.now : all(toggles_.now, lower_equal(as_, edge, now_));
            const Target level{.reg = clock.reg};
            settler_.assign(level, {as_.op(Code::bit_xor, to_flag(as_, settler_.held(level, 1)), turns), 1});
            const Value next = choose(turns, lower_binary(as_, Op::add, edge, ticks(clock.half_period)), edge);
            next_edge_ = next_edge_.width() == 0 ? next : earlier(next_edge_, next);
            put(std::exchange(offset, offset + 2), next);
        }
        before_latches_ = machine_.snapshot().state.slots;
    }

    /// Returns whether any fires.
    Ref take_senses(Ref counts) {
        Value fired;
        for (const Processes::Sense& sense : processes_.senses) {
            const Word offset = keep(netlist_.width(sense.net));
            const Ref waiting = as_.load(Code::load, memory_, as_.word(processes_.watches + sense.watch));
            fired.append(
                {all(counts, sense_fires(machine_, sense, get(offset, netlist_.width(sense.net)), waiting)), 1});
            put(offset, machine_.value(sense.net));
        }
        Ref woken = as_.flag(false);
        for (std::uint32_t bit = 0; bit < fired.width(); ++bit) woken = any(woken, to_flag(as_, fired, bit));
        senses_ = std::move(fired);
        return woken;
    }

    void decide() {
        const Ref goes = all(no(restarts_.now), no(effects_.stuck()));
        asked_status_ = as_.load(Code::load, memory_, as_.word(word::status));
        is_alive_ = all(no(as_.test(effects_.status())), no(as_.test(asked_status_)));
        const Ref alive = all(goes, is_alive_);
        const Ref wanted = as_.load(Code::load, memory_, as_.word(word::wants));
        const auto wants = [&](Phase phase) {
            return all(alive, as_.op(Code::equal, wanted, static_cast<Word>(phase)));
        };
        timer_ = load(memory_, word::timer, long_bits);
        machine_time_ = processes_.time ? machine_.value(*processes_.time) : now_;
        const Ref is_due = no(lower_less(as_, machine_time_, timer_));
        const Ref active = any(take_senses(alive), wants(Phase::active), all(alive, is_due));

        Ref changed = as_.flag(false);
        Ref has_edges = settler_.has_pending_load();
        const std::vector<std::array<bool, 2>> used = replay::machine::used_edges(design_);
        const bool has_zero_delays = replay::machine::has_zero_delays(netlist_);
        for (std::size_t i = 0; i < used.size(); ++i) {
            const Ref now = machine_.flag(design_.domains.nets[i]);
            const Ref turned = as_.op(Code::bit_xor, now, to_flag(as_, machine_[settler_.levels()[i]]));
            changed = any(changed, turned);
            if (used[i][0] || used[i][1])
                has_edges = any(has_edges, used[i][0] && used[i][1] ? turned : all(turned, used[i][1] ? now : no(now)));
            first_levels_.push_back(now);
            for (std::size_t level = 0; has_zero_delays && level < 2; ++level)
                if (used[i].at(level))
                    has_edges = any(has_edges, noted_.try_emplace({i, level}, flag()).first->second.now);
        }
        const Ref clocks_first = all(goes, no(active), processes_.clocks_are_late ? as_.flag(false) : pending_.now);
        inactive_ = all(no(active), no(clocks_first), wants(Phase::inactive));
        looks_ = all(goes, no(active), no(clocks_first), no(inactive_));
        const Ref commits = all(looks_, wants(Phase::commit));
        const Ref has_round = all(looks_, any(has_edges, commits, pending_.now));
        const Ref is_still = all(looks_, no(has_round));
        const Ref late = all(is_still, wants(Phase::late));
        is_idle_ = all(is_still, no(late));
        calls_ = any(active, inactive_, commits, late);
        toggles_next_ = any(clocks_first, all(has_round, pending_.now));

        const Word rounds = keep(word_bits);
        const Ref count = as_.op(Code::add, to_word(as_, get(rounds, word_bits)), as_.spread(has_round));
        put(rounds, {as_.select(any(calls_, is_idle_), as_.word(0), count), word_bits});
        is_restless_ = all(has_round, no(calls_), as_.op(Code::equal, count, design_.domains.round_limit));

        Ref request = as_.spread(any(changed, has_edges, pending_.now), replay::machine::logic_is_busy);
        for (const auto& [flag, phase] : {std::pair(active, Phase::active),
                                          {inactive_, Phase::inactive},
                                          {commits, Phase::commit},
                                          {late, Phase::late}})
            request = as_.either(request, as_.spread(flag, static_cast<Word>(phase)));
        request_ = request;
        for (const Processes::Input& input : processes_.inputs) inputs_.push_back(machine_.value(input.net));
        before_round_ = machine_.snapshot().state.slots;
    }

    void take_round() {
        if (noted_.empty()) return settler_.round_if(looks_, nullptr);
        Settler::NotedEdges edges{.adds = inactive_};
        edges.flags.assign(levels_.size(), {as_.flag(false), as_.flag(false)});
        for (const auto& [edge, flag] : noted_) edges.flags[edge.first].at(edge.second) = flag.now;
        settler_.round_if(looks_, &edges);
        for (const auto& [edge, flag] : noted_) put(flag, edges.flags[edge.first].at(edge.second));
    }

    /// All that follows when the time step is over.
    void conclude() {
        const Ref stuck = effects_.stuck();
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg)
            machine_.set(static_cast<Slot>(reg), choose(stuck, before_latches_[reg], machine_[static_cast<Slot>(reg)]));
        // An idle step has had no round, so what it shows is the state from before that.
        const std::vector<Value> after_round = machine_.snapshot().state.slots;
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg)
            machine_.set(static_cast<Slot>(reg), before_round_[reg]);
        effects_.emit_settled(watched_, is_idle_, in_inputs_.now);
        settler_.take_samples(as_.strobe(is_idle_));
        const Ref ends = all(is_idle_, no(as_.test(effects_.status())), as_.test(asked_status_));
        const Ref finished = as_.op(Code::equal, asked_status_, static_cast<Word>(Status::finished));
        effects_.set_status(as_.select(ends,
                                       as_.select(finished, as_.word(static_cast<Word>(Status::finished)),
                                                  as_.word(static_cast<Word>(Status::failed))),
                                       effects_.status()),
                            as_.select(ends, as_.load(Code::load, memory_, as_.word(word::cause)), effects_.cause()));
        const Value end = get(kept_ + kept::end, long_bits);
        const Ref completes = replay::machine::is_one_time_step(netlist_)
                                  ? is_idle_
                                  : all(is_idle_, no(in_inputs_.now), lower_equal(as_, now_, end));
        effects_.add_outputs(design_.tracks_outputs ? completes : all(is_idle_, in_inputs_.now));
        std::vector<bool> is_sample(netlist_.registers.size());
        for (const Processes::Sample& sample : processes_.samples) is_sample[sample.reg] = true;
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg)
            if (!is_sample[reg]) machine_.set(static_cast<Slot>(reg), after_round[reg]);
        effects_.fail_to_settle(is_restless_, as_.word(UINT32_MAX));
        ends_cycle_ = any(completes, effects_.stuck());
        effects_.add_tracked_registers(ends_cycle_);

        const Ref starts = any(restarts_.now, has_input_stage() ? completes : as_.flag(false));
        const Ref moves_on = all(is_idle_, no(starts));
        const Ref has_timers =
            processes_.time ? as_.flag(false) : all(is_alive_, no(ends), no(as_.test(effects_.status())));
        const Value timer = choose(has_timers, timer_, ticks(UINT64_MAX));
        const Ref clock_is_next = no(lower_less(as_, timer, next_edge_));
        const Ref clock_is_alone = all(moves_on, lower_less(as_, next_edge_, timer));
        const Value next_cycle = choose(ends_cycle_, lower_binary(as_, Op::add, cycle_, ticks(1)), cycle_);
        put(kept_ + kept::now, choose(moves_on, choose(clock_is_next, next_edge_, timer), now_));
        put(kept_ + kept::end,
            choose(completes, lower_binary(as_, Op::add, end, ticks(2 * netlist_.clocks[0].half_period)), end));
        put(kept_ + kept::cycle,
            has_input_stage() ? machine_[machine_.cycle] : choose(completes, next_cycle, machine_[machine_.cycle]));
        put(image_word::cycle, next_cycle);
        put(restarts_, as_.flag(false));
        put(starts_, starts);
        put(in_inputs_, any(starts, all(in_inputs_.now, no(is_idle_))));
        put(begins_, any(starts, is_idle_));
        put(toggles_, any(toggles_next_, clock_is_alone));
        put(pending_, any(all(pending_.now, no(toggles_next_)), all(moves_on, clock_is_next, no(clock_is_alone))));
        put(called_, calls_);
    }

    /// If not, nothing can happen as a cycle starts, and one follows another without a step for that.
    bool has_input_stage() const {
        const auto reads_cycle = [](const Cell& cell) { return cell.op == Op::cycle || cell.op == Op::receive; };
        return !netlist_.inputs.empty() || !netlist_.outputs.empty() || design_.watched ||
               std::ranges::any_of(netlist_.cells, reads_cycle);
    }

    /// Returns the flag for the end of the step.
    Ref write_state() {
        for (std::uint32_t reg = 0; reg < netlist_.registers.size(); ++reg) {
            const Value& value = machine_[static_cast<Slot>(reg)];
            if (!is_shared_[reg])
                put(offset_of(reg), value);
            else if (value != at_start_[reg])
                store(no(lower_equal(as_, value, at_start_[reg])), shared_region, offset_of(reg), value);
        }
        for (std::size_t i = 0; i < levels_.size(); ++i)
            put(levels_[i],
                {as_.select(restarts_.now, first_levels_[i], to_flag(as_, machine_[settler_.levels()[i]])), 1});
        const Ref status = effects_.status();
        put(status_, {status, word_bits});
        put(image_word::status, {as_.select(ends_cycle_, status, as_.word(0)), word_bits});
        put(image_word::cause, {effects_.cause(), word_bits});
        put(image_word::outputs_digest, effects_.digest());
        const Value& next_free = machine_[machine_.next_free];
        const Ref took_pages = no(lower_equal(as_, next_free, next_free_));
        if (next_free != next_free_)
            store(took_pages, shared_region, machine_.memories().tables().next_free, next_free);
        write_call();
        const Ref signal = any(as_.spread(ends_cycle_, kept::ends_cycle), as_.spread(calls_, kept::calls),
                               as_.spread(all(ends_cycle_, as_.test(status)), kept::ends_instance));
        const Ref attends = any(ends_cycle_, calls_, took_pages);
        store(attends, kept_, kept::signal, {signal, word_bits});
        for (const auto& [variable, value] : sets_) as_.set(variable, value);
        return attends;
    }

    void write_call() {
        for (std::size_t i = 0; i < inputs_.size(); ++i)
            store(as_.strobe(calls_), memory_, processes_.inputs[i].address, inputs_[i]);
        store(calls_, memory_, word::senses, senses_);
        store(calls_, memory_, word::request, {request_, word_bits});
        store(calls_, memory_, word::now, machine_time_);
        const Value horizon = choose(in_inputs_.now, now_, earlier(next_edge_, get(kept_ + kept::end, long_bits)));
        store(calls_, memory_, word::horizon, replay::machine::may_run_ahead(netlist_) ? horizon : machine_time_);
        // Its entries take their cycle from there. As a store, this also wakes all that loads what the machine writes.
        store(calls_, shared_region, image_word::cycle, cycle_);
        const auto touch = [&](Word region) { as_.store(region, calls_, as_.word(0), as_.word(0), as_.word(0)); };
        for (const Processes::Variable& variable : processes_.variables) {
            if (variable.home != Processes::Variable::Home::memory) continue;
            const Element& element = *design_.map.memories[variable.index];
            if (!element.is_sparse) touch(static_cast<Word>(element.offset));
            for (const auto region : {&PageTables::Place::tables, &PageTables::Place::data})
                if (element.is_sparse) touch(machine_.memories().tables().places[element.sparse_index].*region);
        }
        machine_.count_ring_words(entry_header_words + replay::machine::most_entry_words);
    }

    void finish() {
        Program& program = as_.program();
        Program::Steps& steps = *program.steps;
        steps.kept_words = next_kept_ - kept_;
        program.image_words = next_kept_;
        program.ring_words_per_cycle = machine_.ring_words();
        program.slots_per_cycle = machine_.new_slots();
        for (const PageTables::Place& place : machine_.memories().tables().places)
            steps.directory_words.push_back(place.directory_words);
        steps.tables = static_cast<Word>(program.rom.size());
        std::ranges::copy(replay::machine::place_processes(design_), std::back_inserter(program.rom));
        steps.clocks = static_cast<Word>(program.rom.size());
        for (const Clock& clock : netlist_.clocks)
            for (const std::uint64_t time : {clock.half_period, clock.phase})
                program.rom.insert(program.rom.end(), {static_cast<Word>(time), static_cast<Word>(time >> word_bits)});
    }

    const PlacedDesign& design_;
    const Netlist& netlist_;
    const Processes& processes_;
    Assembler as_;
    Machine machine_;
    Effects effects_;
    Settler settler_;
    Watcher watcher_;
    Word memory_;
    Word kept_;
    Word next_kept_;
    std::vector<bool> is_shared_;             ///< By register.
    std::map<Word, std::uint32_t> variables_; ///< By offset.
    std::vector<std::pair<std::uint32_t, Ref>> sets_;

    // What the step before has left.
    Flag restarts_;  ///< The lane has come from outside, and this step only takes its levels.
    Flag starts_;    ///< The cycle's inputs change.
    Flag in_inputs_; ///< They have not settled yet.
    Flag begins_;    ///< It is the first step of its time step.
    Flag toggles_;   ///< The clocks that are due turn.
    Flag pending_;   ///< They are due, and wait for timers.
    Flag called_;
    std::map<std::pair<std::size_t, std::size_t>, Flag> noted_; ///< As Settler::NotedEdges, for those in use.
    Word status_ = 0;
    std::vector<Word> levels_;
    std::vector<Value> at_start_;
    Value next_free_;
    Value now_;
    Value cycle_;

    // What this one finds.
    Effects::Watched watched_;
    Value next_edge_;
    Value timer_;
    Value machine_time_;
    Value senses_;
    std::vector<Value> before_latches_;
    std::vector<Value> before_round_;
    std::vector<Value> inputs_;
    std::vector<Ref> first_levels_;
    Ref asked_status_{};
    Ref is_alive_{};
    Ref request_{};
    Ref calls_{};
    Ref inactive_{};
    Ref looks_{}; ///< At the edges, which it takes if there are any.
    Ref is_idle_{};
    Ref is_restless_{};
    Ref toggles_next_{};
    Ref ends_cycle_{};
};

} // namespace

void write_steps(Program& program, const PlacedDesign& design, std::span<const std::uint32_t> tracked,
                 bool keep_tables) {
    StepWriter(program, design, tracked, keep_tables).write();
}

} // namespace replay::kernels

#pragma once

#include "hosts/vpi/handles.hpp"
#include "runtime/interp/evaluator.hpp"
#include "runtime/model/model.hpp"

#include <unordered_set>

namespace replay::vpi {

/// Reads the variables of a design from its lane, in the middle of a time step.
class Signals {
public:
    using SparseWord = std::function<Word(std::uint32_t, std::uint64_t)>;

    /// The design may take the place of one with the same sources. Only `inputs` is used of the hierarchy.
    void use(std::shared_ptr<const Model> model, const VpiHierarchy& hierarchy);
    const Netlist& netlist() const { return design_->netlist; }

    /// Null if the design keeps no value of it. `types` must last.
    Variable* find(const std::string& name, const Type& type, std::span<const Type> types);
    /// All that have been found.
    auto& variables() { return variables_; }

    /// Until the next call, which may give null. `now` is in ticks.
    void look_at(const Word* image, SparseWord sparse_word, std::uint64_t now);
    /// Takes note of a write that the lane has yet to make, so that it is read back at once.
    void expect(const Object& object, const Value& value);
    void read(Variable& variable, std::uint64_t offset, std::uint32_t width, Value& value);
    void read(const Object& object, Value& value);

    /// The next time at which a timer is due or one of the design's own clocks turns, in ticks. It may be all ones.
    std::uint64_t next_event() const;
    /// A 64-bit word of the process machine's.
    std::uint64_t machine_word(const Word* image, Word word) const;

private:
    struct Expected {
        const Variable* variable;
        std::uint64_t offset;
        Value value;
    };

    bool locate(Variable& variable);
    void join_alias(Variable& variable);
    std::optional<NetId> element_net(const Variable& variable, std::uint64_t element) const;
    interp::Evaluator& evaluator();
    std::span<const Word> words_of(NetId net);
    void read_design(Variable& variable, std::uint64_t offset, Value& value);
    std::string letters_of(Word handle) const;

    std::shared_ptr<const Model> model_;
    const PlacedDesign* design_ = nullptr;
    std::unordered_map<std::string_view, NetId> nets_;
    std::unordered_map<std::string_view, std::uint32_t> memories_;
    std::unordered_set<std::string> inputs_;
    std::unordered_map<NetId, std::string> input_names_;
    std::map<std::string, Variable> variables_;

    std::optional<interp::Evaluator> evaluator_;
    bool is_bound_ = false;
    std::span<const Word> image_;
    SparseWord sparse_word_;
    std::uint64_t now_ = 0;
    std::vector<Expected> expected_;
    std::vector<Word> entry_;
};

} // namespace replay::vpi

#include "design/expression/history.hpp"

namespace replay::expression {

NetId History::before(NetId value) {
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    std::vector<Input>& inputs = logic_.netlist().inputs;
    if (!has_run_) {
        const auto flag = [&](std::string flag_name, std::uint64_t next) {
            inputs.push_back({logic_.add_register(std::move(flag_name), Bits(1)), logic_.constant(1, next)});
            return logic_.state(inputs.back().reg);
        };
        has_run_ = flag(name("has_run"), 1);
        holds_ = flag(hold_name(), 0);
    }
    const std::uint32_t reg = logic_.add_register(name(std::to_string(known_.size())), Bits(logic_.width(value)));
    const NetId stored = logic_.state(reg);
    inputs.push_back({reg, logic_.mux(holds_, value, stored)});
    return known_[value] = logic_.mux(*has_run_, value, stored);
}

} // namespace replay::expression

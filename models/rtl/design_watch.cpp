#include "models/rtl/design_watch.hpp"

#include "design/expression/expression.hpp"
#include "design/expression/history.hpp"
#include "design/passes/keep_cone.hpp"
#include "models/rtl/design_model.hpp"
#include "runtime/interp/evaluator.hpp"

namespace replay {
namespace {

class DesignWatch final : public Watch {
public:
    explicit DesignWatch(std::shared_ptr<const PlacedDesign> design)
        : design_(std::move(design)), model_(make_design_model(design_)) {}

    const Model& model() const override { return *model_; }

    std::vector<bool> holds(const Images& images, LiveInput live) const override {
        interp::Evaluator nets(*design_);
        std::vector<bool> results(images.size());
        for (std::size_t i = 0; i < images.size(); ++i) {
            nets.bind(images[i], live);
            results[i] = design_->watched && nets.high(*design_->watched);
        }
        return results;
    }

    std::uint32_t looks_back() const override { return design_->looks_back; }

    void remember(Images& images, LiveInput live) const override {
        interp::Evaluator nets(*design_);
        for (std::size_t i = 0; i < images.size(); ++i) {
            nets.bind(images[i], live);
            std::vector<std::pair<const Element*, Bits>> taken;
            for (const Input& input : design_->netlist.inputs) {
                const Element* stored = design_->map.registers[input.reg];
                if (!expression::History::is_own(stored->name)) continue;
                taken.emplace_back(stored, stored->name == expression::History::hold_name() ? Bits(1, 1)
                                                                                            : nets.bits(input.value));
            }
            for (const auto& [stored, value] : taken)
                copy_bits(images[i], stored->first_bit(), value.words(), 0, value.width());
        }
    }

private:
    std::shared_ptr<const PlacedDesign> design_;
    std::shared_ptr<const Model> model_;
};

} // namespace

std::shared_ptr<const PlacedDesign> watching_design(const PlacedDesign& design, std::string_view expression) {
    Netlist netlist = design.netlist;
    const auto [holds, looks_back] = add_expression(netlist, expression);
    auto watching = std::make_shared<PlacedDesign>(keep_cone(std::move(netlist), holds));
    watching->watched = holds;
    watching->looks_back = looks_back;
    // A loop has as long to settle as it had in the run.
    watching->domains.round_limit = design.domains.round_limit;
    watching->domains.pass_limit = design.domains.pass_limit;
    return watching;
}

std::unique_ptr<Watch> make_design_watch(const PlacedDesign& design, std::string_view expression) {
    return std::make_unique<DesignWatch>(watching_design(design, expression));
}

} // namespace replay

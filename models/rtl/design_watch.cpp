#include "models/rtl/design_watch.hpp"

#include "design/expression/expression.hpp"
#include "design/passes/keep_cone.hpp"
#include "runtime/interp/evaluator.hpp"

namespace replay {
namespace {

class DesignWatch final : public Watch {
public:
    DesignWatch(std::shared_ptr<const PlacedDesign> design, std::unique_ptr<Model> model)
        : design_(std::move(design)), model_(std::move(model)) {}

    const Model& model() const override { return *model_; }

    std::vector<bool> holds(const Images& images, Probe::LiveInput live) const override {
        interp::Evaluator nets(*design_);
        std::vector<bool> results(images.size());
        for (std::size_t i = 0; i < images.size(); ++i) {
            nets.bind(images[i], live);
            results[i] = design_->watched && nets.high(*design_->watched);
        }
        return results;
    }

private:
    std::shared_ptr<const PlacedDesign> design_;
    std::unique_ptr<Model> model_;
};

} // namespace

std::shared_ptr<const PlacedDesign> watching_design(const PlacedDesign& design, std::string_view expression) {
    Netlist netlist = design.netlist;
    const NetId holds = add_expression(netlist, expression);
    auto watching = std::make_shared<PlacedDesign>(keep_cone(std::move(netlist), holds));
    watching->watched = holds;
    // A loop has as long to settle as it had in the run.
    watching->domains.round_limit = design.domains.round_limit;
    watching->domains.pass_limit = design.domains.pass_limit;
    return watching;
}

std::unique_ptr<Watch> make_design_watch(std::shared_ptr<const PlacedDesign> design, std::unique_ptr<Model> model) {
    return std::make_unique<DesignWatch>(std::move(design), std::move(model));
}

} // namespace replay

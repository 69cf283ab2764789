#pragma once

#include "design/netlist/placed_design.hpp"
#include "design/netlist/signal_table.hpp"
#include "runtime/model/model.hpp"

#include <mutex>

namespace replay {

namespace interp {
class Evaluator;
}

/// Reads a design's named nets, registers and memories through the interpreter.
class DesignProbe final : public Probe {
public:
    explicit DesignProbe(const PlacedDesign& design);
    ~DesignProbe() override;

    const std::vector<Element>& signals() const override { return table_.signals; }
    std::vector<std::uint32_t> outputs() const override;
    std::string top() const override { return design_.netlist.top; }
    std::uint64_t tick_femtoseconds() const override { return design_.netlist.tick_femtoseconds; }
    std::optional<std::uint64_t> stored_at(const SignalRef& ref) const override;
    std::uint64_t identity_of(std::uint32_t signal) const override {
        return std::uint64_t{source(signal).index} << 8 | static_cast<std::uint8_t>(source(signal).kind);
    }
    std::vector<Bits> read(ConstImage image, LiveInput live, std::span<const SignalRef> refs) const override;
    void read_each(const Images& images, LiveInput live, std::span<const SignalRef> refs,
                   const Row& row) const override;
    std::string text(ConstImage image, const Selection& selected, const Bits& value, const Part& part) const override;
    bool share_contents(ConstImage a, ConstImage b) const override;
    Bits drawn(ConstImage image, DataType::Kind kind, const Bits& handle) const override;
    void trace(Image image, LiveInput live, Cycle stop, std::span<const SignalRef> refs,
               const Sample& sample) const override;
    std::unique_ptr<Watch> watch(std::string_view expression) const override;

    using Source = SignalTable::Source;
    Source source(std::uint32_t signal) const { return table_.sources[signal]; }
    /// The design with the options' taps as its only output.
    std::shared_ptr<const PlacedDesign> tapped(const EngineOptions& options) const;

private:
    /// A memory's are read into `entry`.
    std::span<const Word> words_of(interp::Evaluator& nets, ConstImage image, const SignalRef& ref,
                                   std::vector<Word>& entry) const;
    std::vector<Bits> values(interp::Evaluator& nets, ConstImage image, std::span<const SignalRef> refs) const;

    const PlacedDesign& design_;
    SignalTable table_;
    mutable std::mutex mutex_;
    mutable std::unique_ptr<interp::Evaluator> reader_; ///< Kept, since making one costs a pass over the netlist.
};

} // namespace replay

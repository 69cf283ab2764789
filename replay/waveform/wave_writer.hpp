#pragma once

#include "replay/waveform/wave_file.hpp"
#include "runtime/model/model.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"

namespace replay {

extern const OutputKind waveform_file;

/// Declares them scope by scope within `top`, as the variables from `first` on. Returns the index of each variable's
/// first signal. If it `shares`, the names of one value are one variable.
std::vector<std::size_t> declare_signals(WaveFile& wave, const Probe& probe, const std::string& top,
                                         const std::vector<Selection>& signals, bool shares, std::size_t first);

/// Writes some signals of a model as VCD or FST, as the file's extension says. The file appears only with finish().
class WaveWriter {
public:
    /// If it `shares`, the names of one value are one variable of the file.
    WaveWriter(const Model& model, const std::vector<Selection>& signals, const std::filesystem::path& file,
               bool force = false, bool shares = true);

    /// One for each variable of the file, and their indices in the list that was given.
    const std::vector<Selection>& signals() const { return signals_; }
    const std::vector<std::size_t>& order() const { return order_; }

    /// The whole values that signals() refer to, and the image that has them. The rest is as in Probe::Sample.
    void sample(std::uint64_t ticks, std::span<const Bits> values, std::span<const std::uint32_t> changed,
                ConstImage image);
    /// In place of samples: the file, for writing the changes of this time.
    WaveFile& at(std::uint64_t ticks);
    void finish();

private:
    void release();

    const Probe& probe_;
    std::string name_;
    std::filesystem::path file_; ///< Absolute, as a script may change its folder.
    bool force_;
    TemporaryFolder folder_;
    std::uint64_t units_in_tick_;
    std::unique_ptr<WaveFile> wave_;
    std::vector<std::size_t> order_;
    std::vector<Selection> signals_;
    std::uint64_t ticks_ = 0;
    std::vector<Bits> held_;
    std::vector<Bits> written_;
    std::vector<std::uint32_t> drawn_; ///< Those whose values lie in the heap.
    std::vector<std::uint32_t> due_;   ///< Those that may have changed at this time.
};

} // namespace replay

#pragma once

#include "replay/waveform/wave_file.hpp"
#include "runtime/model/model.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"

namespace replay {

extern const OutputKind waveform_file;

/// Writes some signals of a model as VCD or FST, as the file's extension says. The file appears only with finish().
class WaveWriter {
public:
    WaveWriter(const Model& model, const std::vector<Selection>& signals, const std::filesystem::path& file,
               bool force = false);

    /// In the order in which the file declares them, and their indices in the list that was given.
    const std::vector<Selection>& signals() const { return signals_; }
    const std::vector<std::size_t>& order() const { return order_; }

    /// The whole values that signals() refer to, and the image that has them. A later sample of the same time replaces
    /// this one.
    void sample(std::uint64_t ticks, std::span<const Bits> values, ConstImage image);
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
};

} // namespace replay

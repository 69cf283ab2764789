#pragma once

#include "hosts/verilator/verilated_design.hpp"

namespace replay::verilator {

/// What stands behind a harness's VerilatedVcdC or VerilatedFstC.
class Waveform {
public:
    /// Times count 10^`precision` seconds. Throws Error if the file cannot be written.
    Waveform(const char* path, bool is_fst, int precision);
    ~Waveform();
    Waveform(const Waveform&) = delete;
    Waveform& operator=(const Waveform&) = delete;

    /// As ReplayLibrary::add_to_trace.
    void add(VerilatedDesign& design, const char* name, const char* const* scopes, const int* levels);
    void dump(std::uint64_t time);
    void flush();
    /// A model may be deleted before its waveforms are.
    static void forget(const VerilatedDesign& design);

private:
    void close();

    std::string path_;
    std::unique_ptr<WaveFile> file_;
    std::vector<std::pair<VerilatedDesign*, std::unique_ptr<TracedModel>>> models_;
    std::size_t variables_ = 0;
    std::optional<std::uint64_t> last_time_;
    int owner_; ///< The process. A child must not write what its parent has yet to.
};

} // namespace replay::verilator

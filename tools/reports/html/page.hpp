#pragma once

#include "tools/reports/html/report.hpp"

namespace replay {

/// Both sides' values for some cycles round one. A side may lack signals or cycles that the other has.
struct WavePanel {
    std::string title;
    Cycle mark;
    std::vector<std::string> leading; ///< The names to show first.
    SampledWaveform a;
    SampledWaveform b;
};

/// A file beside the page.
struct Companion {
    std::string name; ///< Without its folder.
    std::string purpose;
    std::string command; ///< That uses it. It may be empty.
    std::string stamp;   ///< By which a later report knows it.
};

/// A page has this, and then its companions' stamps, within its first kilobyte.
inline constexpr std::string_view page_signature = R"(<meta name="generator" content="replay bisect">)";

/// The whole page. All that comes from a design or a run enters it as JSON, which its script shows as text.
std::string report_page(const Findings& findings, std::span<const WavePanel> panels,
                        std::span<const Companion> companions);

} // namespace replay

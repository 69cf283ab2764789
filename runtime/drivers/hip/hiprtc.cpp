#include "runtime/drivers/hip/hiprtc.hpp"

#include "runtime/drivers/hip/rocm.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cassert>
#include <filesystem>
#include <set>

namespace replay {
namespace {

namespace fs = std::filesystem;

const RtcApi& hiprtc() {
    static const RtcApi loaded{.library = rocm::find_library("hiprtc"), .is_hip = true};
    return loaded;
}

fs::path library_path() { return hiprtc().library.file_of("hiprtcVersion"); }

/// hiprtcVersion() gives 9.0 in every release, but the file's name ends in the true version.
const std::string& version() {
    static const std::string text = [] {
        const std::string name = library_path().filename();
        return name.substr(std::min(name.find_first_of("0123456789"), name.size()));
    }();
    return text;
}

/// hipRTC crashes on an architecture that it does not know, so this asks the code object manager, which compiles for
/// it.
std::set<std::string> ask_for_architectures() {
    std::vector<std::string> candidates;
    for (const fs::path& folder : {library_path().parent_path(), fs::path()}) {
        for (const char* name : {"libamd_comgr.so.3", "libamd_comgr.so.2"}) candidates.push_back(folder / name);
    }
    std::optional<SharedLibrary> library;
    try {
        library.emplace(candidates);
    } catch (const Error& error) {
        throw Error("hipRTC needs ROCm's code object manager, which was not found ({})", error.what());
    }
    const RtcApi::Call<std::size_t*> count_names = (*library)["amd_comgr_get_isa_count"];
    const RtcApi::Call<std::size_t, const char**> get_name = (*library)["amd_comgr_get_isa_name"];
    std::size_t count = 0;
    hiprtc().check(count_names(&count));
    std::set<std::string> names;
    for (std::size_t i = 0; i < count; ++i) {
        const char* full = nullptr; // "amdgcn-amd-amdhsa--gfx942"
        hiprtc().check(get_name(i, &full));
        const std::string name = std::string(full).substr(std::string_view(full).find("--") + 2);
        // The rest are from before ROCm 6, or stand for whole families.
        if ((name.starts_with("gfx9") || name.starts_with("gfx1")) && name.find('-') == std::string::npos)
            names.insert(name);
    }
    return names;
}

/// hipRTC writes each text to a temporary file, which its messages would name.
std::string under_name(std::string_view name, std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    std::string escaped;
    for (const char c : name) escaped += std::format("\\{:03o}", static_cast<unsigned char>(c));
    return std::format("#line 1 \"{}\"\n{}", escaped, text);
}

} // namespace

Hiprtc::Hiprtc(std::string architecture) : Rtc(hiprtc()), architecture_(std::move(architecture)) {
    static const std::set<std::string> names = ask_for_architectures();
    if (names.contains(architecture_)) return;
    std::string known;
    for (const std::string& name : names) known += ' ' + name;
    throw Error("this hipRTC cannot compile for '{}'; it knows{}", architecture_, known);
}

std::string Hiprtc::description() const { return std::format("hipRTC {} {}", version(), architecture_); }

std::vector<GpuSource> Hiprtc::sources_of(std::span<const std::string> units) const {
    assert(units.size() == 1);
    return {{.text = units.front()}};
}

GpuSource Hiprtc::completed(GpuSource source) const {
    source.text = under_name(source.name, source.text);
    source.name = "kernel.hip";
    for (auto& [name, text] : source.headers) {
        const fs::path path = name;
        if (path.is_absolute() || std::ranges::count(path, "..") != 0)
            throw Error("hipRTC cannot take the header '{}'; include it by a relative name with no '..'", name);
        text = under_name(name, text);
    }
    source.flags.insert(source.flags.begin(), {"--offload-arch=" + architecture_, "-std=c++17", "-w",
                                               source.fuses_floats ? "-ffp-contract=fast" : "-ffp-contract=off"});
    return source;
}

std::unique_ptr<GpuCompiler> make_hiprtc(const std::string& architecture) {
    return std::make_unique<Hiprtc>(architecture);
}

} // namespace replay

// What NVRTC and hipRTC have in common, which is nearly all.
#pragma once

#include "runtime/gpu/compiler.hpp"
#include "runtime/shared_library.hpp"

namespace replay {

/// As nvrtc.h and hiprtc.h declare them, with every handle as a plain pointer. Each returns 0 for success.
/// A test reads the declarations below, and checks them against AMD's header.
struct RtcApi {
    SharedLibrary library;
    bool is_hip = false;

    template <typename... Args>
    using Call = int (*)(Args...);
    SharedLibrary::Symbol find(const char* cuda, const char* hip) const { return library[is_hip ? hip : cuda]; }
    std::string_view name() const { return is_hip ? "hipRTC" : "NVRTC"; }
    /// Throws Error unless it is 0.
    void check(int result) const;

    Call<int*, int*> version = find("nvrtcVersion", "hiprtcVersion");
    Call<void**, const char*, const char*, int, const char**, const char**> create =
        find("nvrtcCreateProgram", "hiprtcCreateProgram");
    Call<void**> destroy = find("nvrtcDestroyProgram", "hiprtcDestroyProgram");
    Call<void*, const char*> add_name = find("nvrtcAddNameExpression", "hiprtcAddNameExpression");
    Call<void*, int, const char**> compile = find("nvrtcCompileProgram", "hiprtcCompileProgram");
    Call<void*, const char*, const char**> symbol = find("nvrtcGetLoweredName", "hiprtcGetLoweredName");
    Call<void*, std::size_t*> log_size = find("nvrtcGetProgramLogSize", "hiprtcGetProgramLogSize");
    Call<void*, char*> log = find("nvrtcGetProgramLog", "hiprtcGetProgramLog");
    Call<void*, std::size_t*> code_size = find("nvrtcGetCUBINSize", "hiprtcGetCodeSize");
    Call<void*, char*> code = find("nvrtcGetCUBIN", "hiprtcGetCode");
};

/// Compiles to machine code for one architecture.
class Rtc : public GpuCompiler {
public:
    /// The compiler, its version and the architecture.
    virtual std::string description() const = 0;

    std::vector<std::string> build(std::span<const std::string> units) const override;
    GpuObject compile(const GpuSource& source) const override;
    bool has_built(std::span<const std::string> units) const;
    bool has_compiled(const GpuSource& source) const;

protected:
    explicit Rtc(const RtcApi& api) : api_(&api) {}
    const RtcApi& api() const { return *api_; }

    /// One for each object of a generated program.
    virtual std::vector<GpuSource> sources_of(std::span<const std::string> units) const = 0;
    /// As the library gets it, with all its flags.
    virtual GpuSource completed(GpuSource source) const = 0;

private:
    std::string recipe(const GpuSource& given) const;
    std::string run_compiler(const GpuSource& given) const;

    const RtcApi* api_;
};

} // namespace replay

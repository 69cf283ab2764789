// The files of `compile --emit`: kernel0.cu, kernel1.cu and so on, with their objects beside them.
#pragma once

#include "runtime/gpu/compiler.hpp"

#include <filesystem>
#include <functional>
#include <span>

namespace replay {

/// Writes the sources, and then the objects that `compile` gives, so the sources are there even if it fails. With no
/// folder it only compiles. Throws Error if it would replace a file that it did not write.
void emit_and_compile(const std::filesystem::path& folder, GpuCompiler::Extensions extensions,
                      std::span<const std::string> sources, const std::function<std::vector<std::string>()>& compile);

} // namespace replay

#pragma once

#include "runtime/model.hpp"
#include "tools/command.hpp"

namespace replay {

/// SOURCE and the flags that go with HDL files, followed by `others`.
std::vector<Option> with_source_options(const std::vector<Option>& others);

/// Whether any of those was given.
bool names_a_source(const Arguments& arguments);

/// Those that were given, as a shell must get them, each after a space.
std::string source_words(const Arguments& arguments);

/// Compiles or loads what those name. Throws Error if that reads `output`, which is about to be replaced.
std::shared_ptr<const Model> load_source(const Arguments& arguments, const std::filesystem::path& output = {});

/// Throws Error if `output` is one of the files that those name.
void require_not_source(const Arguments& arguments, const std::filesystem::path& output);

} // namespace replay

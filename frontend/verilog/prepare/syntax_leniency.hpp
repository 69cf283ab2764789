// Syntax that slang refuses and other simulators accept.
#pragma once

#include <slang/diagnostics/Diagnostics.h>
#include <slang/text/SourceManager.h>

namespace replay {

/// Whether slang's parser has built just what the code means, in spite of this error.
bool is_harmless_syntax(const slang::Diagnostic& error, const slang::SourceManager& files);

} // namespace replay

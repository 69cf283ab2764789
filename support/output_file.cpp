#include "support/output_file.hpp"

#include "support/error.hpp"
#include "support/files.hpp"

namespace replay {

namespace fs = std::filesystem;

void require_replaceable(const fs::path& output, const OutputKind& kind, bool force) {
    std::error_code missing;
    if (!fs::exists(output, missing)) return;
    if (!fs::is_regular_file(output)) refuse_to_replace(output, "not a file");
    const std::string start = start_of_file(output);
    if (!start.empty() && !kind.matches(start))
        throw Error("this would replace {}, which exists and is not {}; not even --force replaces a file that is a "
                    "source of the design or of another kind",
                    output.string(), kind.name);
    const bool may_be_ours = !start.empty() && kind.can_be_written_again != nullptr;
    if (force || (may_be_ours && kind.can_be_written_again(start))) return;
    throw Error("this would replace {}, which exists{}; {}", output.string(),
                may_be_ours ? " and was not written by replay" : "", kind.way_out);
}

void require_spared(const fs::path& input, const fs::path& output, std::string_view what) {
    std::error_code missing;
    if (fs::equivalent(input, output, missing)) refuse_to_replace(output, what);
}

void refuse_to_replace(const fs::path& output, std::string_view what) {
    throw Error("this would replace {}, which is {}; give the output another name", output.string(), what);
}

} // namespace replay

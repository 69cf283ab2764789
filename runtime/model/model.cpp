#include "runtime/model/model.hpp"

#include "runtime/model/user_kernels.hpp"
#include "support/error.hpp"
#include "support/text/spelling.hpp"

namespace replay {

EndReport ModelOutputs::explain_end(std::span<const Word> /*image*/) const {
    throw Error("the image has ended, which no instance of this model does");
}

std::string UserKernels::changes_since(const UserKernels& earlier) const {
    std::vector<std::string> names;
    for (const SourcePart& part : parts()) {
        if (std::ranges::count(earlier.parts(), part.digest, &SourcePart::digest) == 0) names.push_back(part.name);
    }
    if (names.empty() && !std::ranges::equal(parts(), earlier.parts(), {}, &SourcePart::digest, &SourcePart::digest))
        names.emplace_back("the set of files");
    return listed(names);
}

} // namespace replay

#pragma once

#include "runtime/model/model.hpp"

namespace replay {

/// The choices that change what a user's kernels compute, beside their source.
struct KernelFlags {
    std::string arithmetic; ///< "strict", "contract" or "fast".
    bool poisons = false;   ///< Whether scratch memory is filled with nonsense before each cycle.
    bool operator==(const KernelFlags&) const = default;
};

/// The description of a model, a source file, a header or an array.
struct SourcePart {
    std::string name;
    Digest digest;
};

/// What a model has if it runs its user's own kernels. A run file never holds their source, so a model that comes from
/// one reads checkpoints and rings, and throws Error if it is asked to run.
class UserKernels {
public:
    virtual ~UserKernels() = default;

    /// Its model.toml, as that was given. Empty if it has no source.
    virtual std::filesystem::path file() const = 0;
    virtual std::span<const SourcePart> parts() const = 0;
    virtual KernelFlags flags() const = 0;
    /// The model of the same source with other flags.
    virtual std::shared_ptr<const Model> with_flags(const KernelFlags& flags) const = 0;

    std::shared_ptr<const Model> poisoning() const { return with_flags({flags().arithmetic, true}); }
    /// Its files that are not as an earlier model's were, as "heat.cu and model.toml". Empty if the sources are equal.
    std::string changes_since(const UserKernels& earlier) const;
};

} // namespace replay

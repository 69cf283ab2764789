#pragma once

#include "support/error.hpp"

namespace replay {

/// A compilation has failed because of the command line or the machine, whatever the sources say.
class SetupError : public Error {
public:
    using Error::Error;
};

} // namespace replay

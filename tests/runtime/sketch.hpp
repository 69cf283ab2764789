#pragma once

#include "runtime/self_test/sketch.hpp"

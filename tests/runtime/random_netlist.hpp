#pragma once

#include "runtime/self_test/random_netlist.hpp"

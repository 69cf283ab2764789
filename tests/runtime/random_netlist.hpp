#pragma once

#include "models/self_test/random_netlist.hpp"

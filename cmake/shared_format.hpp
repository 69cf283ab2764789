// libstdc++ compiles all of std::format again in every file that uses it, at about four seconds a file. With this
// declaration it is compiled once. The build uses it only where it compiles.
#pragma once

#include <format>

#ifndef REPLAY_DEFINE_FORMAT
extern
#endif
    template class std::__format::_Formatting_scanner<std::format_context::iterator, char>;

#pragma once

#include <string>
#include <string_view>

namespace lutra {

/// The text without comments and attributes, line for line. Throws InputError for anything through
/// which it could make a tool reach a file or a program: strings (and so DPI imports), `include,
/// and system tasks other than arithmetic ones.
std::string screen_verilog(std::string_view source);

}  // namespace lutra

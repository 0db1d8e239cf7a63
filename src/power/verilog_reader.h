#pragma once

#include <string>
#include <string_view>

namespace lutra {

/// Elaborates Verilog with Yosys, and returns every module as BLIF. Throws InputError for a syntax
/// error, and for what screen_verilog refuses.
std::string verilog_to_blif(std::string_view source, bool system_verilog);

}  // namespace lutra

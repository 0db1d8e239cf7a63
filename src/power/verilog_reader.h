#pragma once

#include <string>
#include <string_view>

namespace lutra {

/// Elaborates Verilog with Yosys, and returns every module as BLIF. Throws InputError for a syntax
/// error, and for anything through which the text could reach a file or a program: strings (and so
/// DPI imports), `include, and system tasks other than arithmetic ones.
std::string verilog_to_blif(std::string_view source, bool system_verilog);

}  // namespace lutra

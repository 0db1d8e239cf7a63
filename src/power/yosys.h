#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lutra {

struct ToolFile {
  std::string_view name;
  std::string_view text;
};

struct ToolRun {
  std::string output;  ///< The file that was asked for; empty if the tool failed.
  std::string log;     ///< What it printed.
};

/// Runs `program`, which is "yosys" or "yosys-abc", with an argument list in a fresh folder that
/// holds only `inputs`, and reads back the file `output`.
///
/// If the variable LUTRA_YOSYS is set, it names the Yosys to use. Otherwise that is the one beside
/// the program, the one found when Lutra was built, or the one on PATH, in that order. Throws
/// std::runtime_error if there is none.
ToolRun run_yosys_tool(std::string_view program, const std::vector<std::string>& arguments,
                       const std::vector<ToolFile>& inputs, std::string_view output);

}  // namespace lutra

#include "power/verilog_reader.h"

#include <fmt/format.h>

#include "base/error.h"
#include "circuit/text_lines.h"
#include "circuit/verilog_screen.h"
#include "power/yosys.h"

namespace lutra {

std::string verilog_to_blif(std::string_view source, bool system_verilog) {
  // The file is called "line", so that Yosys's messages read "line:12: ERROR: ...".
  const std::string script = fmt::format(
      "read_verilog -noblackbox {}line; hierarchy; synth -noabc -nofsm -run coarse:check; "
      "write_blif out.blif",
      system_verilog ? "-sv " : "");
  const std::string text = screen_verilog(source);
  const ToolRun run = run_yosys_tool("yosys", {"-q", "-p", script}, {{"line", text}}, "out.blif");
  if (!run.output.empty()) return run.output;
  std::string_view cause = "no reason given";
  for (TextLines lines(run.log); lines.next();) {
    if (lines.line().find("ERROR") != std::string_view::npos) cause = lines.line();
  }
  throw InputError(fmt::format("Yosys cannot read it: {}", cause.substr(0, 300)));
}

}  // namespace lutra

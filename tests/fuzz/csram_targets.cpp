#include <cstring>

#include "csram/interpreter.h"
#include "csram/isa.h"
#include "csram/machine_file.h"
#include "fuzz.h"
#include "report/csv.h"

namespace lutra {

bool fuzz::assembly(std::string_view bytes) {
  csram::Executable program;
  if (!accepts([&] { program = csram::assemble(bytes); })) return false;
  const csram::Segment& code = program.segments[0];
  const std::string words = code.bytes.substr(0, std::min(code.bytes.size() / 4 * 4, 128UL));
  std::string text;
  for (std::size_t at = 0; at < words.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &words[at], 4);
    text += csram::disassemble(word, code.address + at) + "\n";
  }
  require(words.empty() || csram::assemble(text).segments[0].bytes == words,
          "code comes back from its disassembly");
  return true;
}

bool fuzz::elf(std::string_view bytes) {
  static const csram::Machine kSmall = [] {
    csram::Machine small = csram::load_machine();
    small.core.l1_size = small.core.l2_size = 1;
    small.llc.slice_size = 16;
    return small;
  }();
  csram::Executable program;
  if (!accepts([&] { program = csram::load_executable(file_of("program", bytes)); })) return false;
  accepts([&] { csram::execute(program, kSmall, {.max_cycles = 300}); });
  return true;
}

bool fuzz::machine(std::string_view bytes) {
  const auto rewritten = [](std::string_view name, std::string_view text) {
    return csram::machine_toml(csram::load_machine(file_of(name, text)));
  };
  std::string text;
  if (!accepts([&] { text = rewritten("first", bytes); })) return false;
  require(rewritten("again", text) == text, "a machine comes back from its file");
  return true;
}

/// A sweep's shards.
bool fuzz::csv(std::string_view bytes) {
  std::string text;
  if (!accepts([&] { text = csv_text(parse_csv(bytes)); })) return false;
  require(csv_text(parse_csv(text)) == text, "merging changes no row");
  return true;
}

}  // namespace lutra

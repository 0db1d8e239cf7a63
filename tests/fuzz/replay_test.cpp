#include <fstream>
#include <map>

#include "fuzz.h"
#include "support/support.h"

namespace lutra::fuzz {

/// Files named bad-* once broke a reader, and must be refused. The others are valid.
TEST(Fuzz, ReadersTakeTheSeedsAndRefuseThePastFindings) {
  const std::map<std::string, Target*> targets{
      {"arrays", arrays},     {"assembly", assembly}, {"blif", blif},       {"csv", csv},
      {"datasets", datasets}, {"elf", elf},           {"gguf", gguf},       {"images", images},
      {"json", json},         {"liberty", liberty},   {"machine", machine}, {"onnx", onnx},
      {"tables", tables},     {"verilog", verilog}};
  const std::filesystem::path inputs = test::source_path("tests/fuzz/inputs");
  ASSERT_EQ(std::ranges::distance(std::filesystem::directory_iterator(inputs)), targets.size());
  for (const auto& [name, target] : targets) {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(inputs / name)) {
      SCOPED_TRACE(file);
      std::ifstream stream(file);
      const std::string bytes{std::istreambuf_iterator<char>(stream), {}};
      EXPECT_EQ(run(*target, bytes), !file.filename().string().starts_with("bad-"));
    }
  }
}

}  // namespace lutra::fuzz

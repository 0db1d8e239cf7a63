#include "base/output_check.h"

#include <set>

#include "base/error.h"
#include "base/files.h"

namespace lutra {

namespace fs = std::filesystem;

void check_outputs(const std::vector<fs::path>& outputs, const std::vector<fs::path>& inputs) {
  std::set<fs::path> targets;
  for (const fs::path& output : outputs) {
    if (output.empty()) continue;
    for (const fs::path& input : inputs) {
      std::error_code absent;
      if (fs::equivalent(input, output, absent)) {
        throw InputError(output, "it is an input, and would be lost: name another file");
      }
      if (fs::is_directory(input, absent) && fs::exists(output, absent) &&
          is_within(output, input)) {
        throw InputError(output, "it is part of the input " + input.string() +
                                     ", and would be lost: name another file");
      }
    }
    const NewFile trial(output);
    if (!targets.insert(fs::weakly_canonical(fs::absolute(output))).second) {
      throw InputError(output, "it is named for two outputs, and one would be lost");
    }
  }
}

}  // namespace lutra

#include "cli/file_options.h"

#include <map>

#include "base/error.h"
#include "base/output_check.h"
#include "cli/commands.h"

namespace lutra::cli {

void check_file_options(CLI::App& program) {
  std::map<std::string, std::vector<std::filesystem::path>> files = {
      {kInputFile, {}}, {kInputData, {}}, {kOutputFile, {}}, {kFolder, {}}};
  for (const CLI::Option* option : all_options(program)) {
    const auto kind = files.find(option->get_type_name());
    if (kind == files.end()) continue;
    for (const std::string& name : option->results()) {
      if (name.empty()) throw InputError(option->get_name() + ": the name is empty");
      kind->second.emplace_back(name);
    }
  }
  std::vector<std::filesystem::path> inputs = files[kInputData];
  for (const std::filesystem::path& file : files[kInputFile]) {
    if (std::error_code unknown; !is_directory(file, unknown)) inputs.push_back(file);
  }
  check_outputs(files[kOutputFile], inputs);
}

}  // namespace lutra::cli

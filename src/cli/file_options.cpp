#include "cli/file_options.h"

#include <map>
#include <set>

#include "base/error.h"
#include "base/output_check.h"

namespace lutra::cli {
namespace {

void collect_options(const CLI::App& command, std::set<const CLI::Option*>& options) {
  for (const CLI::Option* option : command.get_options()) options.insert(option);
  for (const CLI::App* inner : command.get_subcommands({})) collect_options(*inner, options);
}

}  // namespace

void check_file_options(const CLI::App& program) {
  std::set<const CLI::Option*> options;
  collect_options(program, options);
  std::map<std::string, std::vector<std::filesystem::path>> files = {
      {kInputFile, {}}, {kInputData, {}}, {kOutputFile, {}}, {kFolder, {}}};
  for (const CLI::Option* option : options) {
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

#include "cli/help_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

namespace lutra::cli {
namespace {

/// An option's type as a user types it: "N" for "INT:INT in [1 - 8]", "a|b" for "TEXT:{a,b}".
std::string value_name(const CLI::Option& option) {
  std::string type = option.get_type_name();
  if (const std::size_t list = type.find('{'); list != std::string::npos) {
    std::ranges::replace(type, ',', '|');
    return type.substr(list + 1, type.find('}') - list - 1);
  }
  static const std::map<std::string, std::string> kNumbers = {
      {"INT", "N"}, {"UINT", "N"}, {"FLOAT", "X"}};
  type = type.substr(0, type.find(':'));
  return kNumbers.contains(type) ? kNumbers.at(type) : type;
}

/// Leaves ranges and conflicts to the errors, which state them.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    long_option_alignment_ratio(0.2F);
    right_column_width(68);
    enable_description_formatting(false);
    enable_footer_formatting(false);
    enable_default_flag_values(false);
  }

  std::string make_description(const CLI::App* command) const override {
    return command->get_description() + "\n";
  }
  std::string make_usage(const CLI::App* command, std::string name) const override {
    return "\nUsage: " + CLI::detail::trim_copy(Formatter::make_usage(command, name)) + "\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_expected_max() == 0) return "";
    const char* more = option->get_allow_extra_args() ? "..." : "";
    return option->get_positional() ? more : " " + value_name(*option) + more;
  }
  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string& text = option->get_description();
    if (option->get_required() && !option->get_positional()) return text + " (required)";
    const bool tells_default = text.find("(default") != std::string::npos;
    if (tells_default || option->get_default_str().empty() || option->get_expected_max() == 0)
      return text;
    return fmt::format("{} (default: {})", text, option->get_default_str());
  }
};

std::string usage_error(const CLI::App* command, const CLI::Error& error) {
  std::string words = command->get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  return fmt::format("lutra: {}\nSee `{} --help`.\n", error.what(), words);
}

}  // namespace

void set_help_format(CLI::App& program) {
  program.formatter(std::make_shared<HelpFormatter>());
  program.failure_message(usage_error);
}

}  // namespace lutra::cli

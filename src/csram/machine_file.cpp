#include "csram/machine_file.h"

#include <fmt/format.h>

// toml++ asserts what bad input can break, just before it reports the fault, and under NDEBUG it
// assumes the same.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "circuit/text_lines.h"

namespace lutra::csram {
namespace {

constexpr int kFormat = 1;
/// The parser recurses for each part of a dotted key, with no bound of its own.
constexpr int kMaxDots = 4096;

const std::map<std::string, std::string_view> kBuiltIn{
#include "machines.inc"
};

double number_in(const toml::node& node, const Parameter& parameter) {
  if (std::holds_alternative<bool*>(parameter.field)) {
    if (!node.is_boolean()) throw InputError(parameter.key + " takes true or false");
    return node.as_boolean()->get() ? 1 : 0;
  }
  if (node.is_integer()) return static_cast<double>(node.as_integer()->get());
  if (!node.is_floating_point()) throw InputError(parameter.key + " takes a number");
  return node.as_floating_point()->get();
}

/// Reads a bare value, or a table of value, low, high, unit and source.
void read_parameter(Machine& machine, const std::string& key, const toml::node& node) {
  const Parameter parameter = find_parameter(machine, key);
  const toml::table bare;
  const toml::table& fields = node.is_table() ? *node.as_table() : bare;
  const toml::node* const stated = node.is_table() ? fields.get("value") : &node;
  if (stated == nullptr) throw InputError(key + " has no value");
  const double value = number_in(*stated, parameter);
  Estimate estimate{value, value, value};
  std::string source = "not stated";
  for (const auto& [name, field] : fields) {
    const std::string text = field.value_or(std::string());
    if (name == "low" || name == "high") {
      (name == "low" ? estimate.low : estimate.high) = number_in(field, parameter);
    } else if (name == "source") {
      source = text;
    } else if (name == "unit" && text != parameter.unit) {
      throw InputError(fmt::format("{} is in {}, not {}", key, parameter.unit, excerpt(text)));
    } else if (name != "unit" && name != "value") {
      throw InputError(fmt::format("unknown key {} in {}: it has value, low, high, unit and source",
                                   excerpt(name.str()), key));
    }
  }
  parameter.assign(estimate);
  machine.sources[key] = source;
}

void read_section(Machine& machine, std::string_view name, const toml::node& section) {
  const auto read = [&](const std::string& key, const toml::node& node) {
    try {
      read_parameter(machine, key, node);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", node.source().begin.line, error.what()));
    }
  };
  const auto next_key = machine.sources.lower_bound(fmt::format("{}.", name));
  const bool known =
      next_key != machine.sources.end() && next_key->first.starts_with(fmt::format("{}.", name));
  if (!section.is_table() || (section.as_table()->empty() && !known)) {
    read(std::string(name), section);
    return;
  }
  for (const auto& [key, node] : *section.as_table()) {
    read(fmt::format("{}.{}", name, key.str()), node);
  }
}

/// Applies a file to `machine`.
void read_into(Machine& machine, std::string_view text) {
  if (std::ranges::count(text, '.') > kMaxDots) {
    throw InputError(fmt::format("it has more dots than the limit of {}", kMaxDots));
  }
  toml::table file;
  try {
    file = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("line {}: {}", error.source().begin.line, error.description()));
  }
  if (file.contains("format") && file["format"].value_or(0) != kFormat) {
    throw InputError(fmt::format("this version reads only format = {}", kFormat));
  }
  machine.name = file["name"].value_or(machine.name);
  for (const auto& [name, section] : file) {
    if (name != "format" && name != "name") read_section(machine, name.str(), section);
  }
}

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace

Machine load_machine(const std::string& name_or_path) {
  static const Machine kDefault = [] {
    Machine machine;
    read_into(machine, kBuiltIn.at("default"));
    return machine;
  }();
  Machine machine = kDefault;
  if (const auto found = kBuiltIn.find(name_or_path); found != kBuiltIn.end()) {
    if (found->first != machine.name) read_into(machine, found->second);
    return machine;
  }
  const std::filesystem::path path = name_or_path;
  if (!std::filesystem::exists(path)) {
    throw InputError(path, "no such file; the built-in machines are default and sail-paper");
  }
  const std::string text = read_text(path, kMebibyte);
  if (text.empty()) throw InputError(path, "it is empty");
  machine.name = path.stem();
  naming_file(path, [&] {
    read_into(machine, text);
    check_machine(machine);
  });
  return machine;
}

std::string machine_toml(Machine machine) {
  std::string text = fmt::format("format = {}\nname = {}\n", kFormat, toml_string(machine.name));
  std::string section;
  for (const Parameter& parameter : parameters(machine)) {
    const std::size_t dot = parameter.key.find('.');
    if (parameter.key.substr(0, dot) != section) {
      section = parameter.key.substr(0, dot);
      text += fmt::format("\n[{}]\n", section);
    }
    text += fmt::format("{} = {{ value = {}", parameter.key.substr(dot + 1), parameter.text());
    if (const auto* const estimate = std::get_if<Estimate*>(&parameter.field)) {
      text += fmt::format(", low = {}, high = {}", (*estimate)->low, (*estimate)->high);
    }
    text += fmt::format(", unit = \"{}\", source = {} }}\n", parameter.unit,
                        toml_string(machine.sources.at(parameter.key)));
  }
  return text;
}

}  // namespace lutra::csram

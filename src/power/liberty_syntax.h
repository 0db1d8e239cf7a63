#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "power/cell_library.h"

namespace lutra::liberty {

/// `name : value;` or `name (value, ...);`. Values have lost their quotes.
struct Attribute {
  std::string_view name;
  std::vector<std::string_view> values;
};

/// `kind (names) { ... }`.
struct Group {
  std::string_view kind;
  std::vector<std::string_view> names;
  std::vector<Attribute> attributes;
  std::vector<Group> groups;

  std::string_view name() const { return names.empty() ? "" : names.front(); }
  const Attribute* attribute(std::string_view key) const;
  /// An attribute's first value, or nothing.
  std::string_view text(std::string_view key) const;
  /// Throws InputError if the attribute is there and is no number.
  double number(std::string_view key, double if_absent) const;
  /// All the numbers in an attribute's quoted lists. Throws InputError for anything else.
  std::vector<double> numbers(std::string_view key) const;
  std::vector<const Group*> all(std::string_view wanted_kind) const;
  const Group* first(std::string_view wanted_kind) const;
};

/// The file's `library` group, which points into `text`. Throws InputError, naming the line.
Group parse_library(std::string_view text);

using Variables = std::map<std::string_view, States>;

/// The states in which a Boolean expression holds. Throws InputError.
States evaluate(std::string_view expression, const Variables& variables);

}  // namespace lutra::liberty

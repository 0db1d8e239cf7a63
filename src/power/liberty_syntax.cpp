#include "power/liberty_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "circuit/text_lines.h"

namespace lutra::liberty {
namespace {

constexpr std::size_t kMaxGroupDepth = 32;

bool is_mark(char c) {
  return c == '(' || c == ')' || c == '{' || c == '}' || c == ':' || c == ';' || c == ',';
}

/// A backslash only ever joins lines.
bool is_blank(char c) {
  return static_cast<unsigned char>(c) <= ' ' || c == '\\';
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end() {
    skip_blanks();
    return at_ == text_.size();
  }

  bool take(char mark) {
    if (at_end() || text_[at_] != mark) return false;
    ++at_;
    return true;
  }

  /// A quoted string or a bare word.
  std::string_view word() {
    if (take('"')) {
      const std::size_t start = at_;
      skip_past("\"");
      return text_.substr(start, at_ - 1 - start);
    }
    const std::size_t start = at_;
    while (at_ < text_.size() && !is_blank(text_[at_]) && !is_mark(text_[at_])) ++at_;
    if (at_ == start) fail("expected a name or a value");
    return text_.substr(start, at_ - start);
  }

  /// Skips what is left of an attribute such as `vih : 0.7 * VDD;`, whose semicolon is optional.
  void skip_arithmetic() {
    while (take('*') || take('+') || take('-') || take('/')) word();
  }

  [[noreturn]] void fail(std::string_view cause) const {
    if (at_ >= text_.size()) throw InputError("the file is cut off");
    throw InputError(fmt::format("line {}: {}, found {}",
                                 1 + std::ranges::count(text_.substr(0, at_), '\n'), cause,
                                 excerpt(text_.substr(at_, 20))));
  }

 private:
  void skip_past(std::string_view end) {
    at_ = text_.find(end, at_);
    if (at_ == std::string_view::npos) fail("");
    at_ += end.size();
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (is_blank(text_[at_])) {
        ++at_;
      } else if (text_.substr(at_).starts_with("/*")) {
        at_ += 2;
        skip_past("*/");
      } else if (text_.substr(at_).starts_with("//")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else {
        return;
      }
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

double to_number(std::string_view key, std::string_view word) {
  const auto number = parse_number<double>(word);
  if (number && std::isfinite(*number)) return *number;
  throw InputError(fmt::format("{} holds {}, which is no number", key, excerpt(word)));
}

}  // namespace

const Attribute* Group::attribute(std::string_view key) const {
  const auto found = std::ranges::find(attributes, key, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::string_view Group::text(std::string_view key) const {
  const Attribute* const found = attribute(key);
  return found == nullptr || found->values.empty() ? "" : found->values.front();
}

double Group::number(std::string_view key, double if_absent) const {
  return attribute(key) == nullptr ? if_absent : to_number(key, text(key));
}

std::vector<double> Group::numbers(std::string_view key) const {
  std::vector<std::string_view> words;
  if (const Attribute* const found = attribute(key)) {
    for (const std::string_view list : found->values) append_words(list, ", \t\r\n\\", words);
  }
  std::vector<double> values(words.size());
  std::ranges::transform(words, values.begin(), [&](auto word) { return to_number(key, word); });
  return values;
}

std::vector<const Group*> Group::all(std::string_view wanted_kind) const {
  std::vector<const Group*> found;
  for (const Group& group : groups) {
    if (group.kind == wanted_kind) found.push_back(&group);
  }
  return found;
}

const Group* Group::first(std::string_view wanted_kind) const {
  const auto found = std::ranges::find(groups, wanted_kind, &Group::kind);
  return found == groups.end() ? nullptr : &*found;
}

Group parse_library(std::string_view text) {
  Scanner scanner(text);
  Group file;
  std::vector<Group*> open{&file};
  while (!scanner.at_end() || open.size() > 1) {
    if (scanner.take(';')) continue;
    if (open.size() > 1 && scanner.take('}')) {
      open.pop_back();
      continue;
    }
    Attribute statement{scanner.word()};
    if (scanner.take(':')) {
      statement.values.push_back(scanner.word());
      scanner.skip_arithmetic();
    } else if (scanner.take('(')) {
      while (!scanner.take(')')) {
        if (!scanner.take(',') && !scanner.take(':')) statement.values.push_back(scanner.word());
      }
    } else {
      scanner.fail("not Liberty: expected : or (");
    }
    if (statement.name == "include_file") scanner.fail("include_file is not followed");
    if (scanner.take('{')) {
      if (open.size() > kMaxGroupDepth) scanner.fail("groups are nested over the limit of 32");
      open.back()->groups.push_back({statement.name, std::move(statement.values)});
      open.push_back(&open.back()->groups.back());
    } else {
      open.back()->attributes.push_back(std::move(statement));
    }
  }
  if (file.groups.size() != 1 || file.groups[0].kind != "library") {
    throw InputError("expected one Liberty `library` group");
  }
  return std::move(file.groups[0]);
}

}  // namespace lutra::liberty

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "circuit/text_lines.h"
#include "power/liberty_syntax.h"

namespace lutra::liberty {
namespace {

constexpr std::size_t kMaxLevels = 1 + 256;

/// One level of brackets. Liberty binds NOT first, then XOR, then AND, then OR.
struct Level {
  States sum = 0;
  States product = ~States{0};
  States parity = 0;
  bool invert_next = false;
  bool has_operand = false;

  void close_factor() {
    product &= parity;
    parity = 0;
    has_operand = false;
  }
  States value() const { return sum | (product & parity); }
  /// An operand straight after another is ANDed with it.
  void start_operand() {
    if (has_operand) close_factor();
  }
  void add_operand(States operand) {
    parity ^= invert_next ? ~operand : operand;
    invert_next = false;
    has_operand = true;
  }
};

}  // namespace

States evaluate(std::string_view expression, const Variables& variables) {
  const auto fault = [&](std::string_view cause) {
    return InputError(fmt::format("the expression {} {}", excerpt(expression), cause));
  };
  std::vector<Level> levels(1);
  for (std::size_t at = 0; at < expression.size();) {
    const std::size_t end =
        std::min(expression.find_first_of(" \t\r\n\\()!'^*&+|", at), expression.size());
    const std::string_view name = expression.substr(at, end - at);
    const char mark = expression[at];
    at = std::max(end, at + 1);
    Level& level = levels.back();
    if (!name.empty()) {
      const auto variable = variables.find(name);
      if (variable == variables.end() && name != "0" && name != "1") {
        throw fault(fmt::format("names the unknown pin {}", excerpt(name)));
      }
      level.start_operand();
      level.add_operand(variable != variables.end() ? variable->second : States{0} - (name == "1"));
    } else if (mark == '!' || mark == '(') {
      level.start_operand();
      level.invert_next ^= mark == '!';
      if (mark == '(') levels.emplace_back();
      if (levels.size() > kMaxLevels) throw fault("is nested over the limit of 256 brackets");
    } else if (mark <= ' ' || mark == '\\') {
      continue;
    } else if (!level.has_operand || (mark == ')' && levels.size() == 1)) {
      throw fault("is malformed");
    } else if (mark == ')') {
      const States inner = level.value();
      levels.pop_back();
      levels.back().add_operand(inner);
    } else if (mark == '\'') {
      level.parity = ~level.parity;
    } else if (mark == '^') {
      level.has_operand = false;
    } else if (mark == '*' || mark == '&') {
      level.close_factor();
    } else {
      level = {.sum = level.value()};
    }
  }
  if (levels.size() != 1 || !levels[0].has_operand) throw fault("is malformed");
  return levels[0].value();
}

}  // namespace lutra::liberty

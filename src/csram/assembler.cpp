#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "base/error.h"
#include "circuit/text_lines.h"
#include "csram/arithmetic.h"
#include "csram/assembly_syntax.h"
#include "csram/executable.h"
#include "csram/isa.h"
#include "csram/lutmm.h"

namespace lutra::csram {
namespace {

constexpr std::uint64_t kTextAddress = 0x10000;
constexpr std::uint64_t kDataAddress = 0x20000000;
constexpr std::size_t kMaxSourceBytes = 16 * kMebibyte;

const std::map<std::string_view, int> kDataSizes{
    {".byte", 1}, {".half", 2},  {".short", 2}, {".2byte", 2}, {".word", 4},
    {".long", 4}, {".4byte", 4}, {".dword", 8}, {".quad", 8},  {".8byte", 8}};
const std::set<std::string_view> kIgnored{".globl", ".global", ".local",  ".type",     ".size",
                                          ".file",  ".ident",  ".option", ".attribute"};
const std::map<std::string_view, int> kCsrs{
    {"lutcfg", kLutcfgCsr}, {"cycle", 0xC00}, {"instret", 0xC02}};

/// Goes through the source twice: once to find the labels, and once to use them.
class Assembler {
 public:
  Executable run(const std::vector<Statement>& statements) {
    for (const bool last : {false, true}) {
      last_pass_ = last;
      sections_ = {{{kTextAddress, "", false, true}, {kDataAddress, "", true, false}}};
      section_ = sections_.data();
      local_counts_.clear();
      defined_.clear();
      for (const Statement& statement : statements) {
        try {
          process(expand_alias(statement));
        } catch (const InputError& error) {
          throw InputError(fmt::format("line {}: {}", statement.line, error.what()));
        }
      }
    }
    if (sections_[0].bytes.empty()) throw InputError("it holds no instructions");
    const auto start = symbols_.find("_start");
    return {{sections_.begin(), sections_.end()},
            start == symbols_.end() ? kTextAddress : static_cast<std::uint64_t>(start->second)};
  }

 private:
  std::int64_t here() const {
    return static_cast<std::int64_t>(section_->address + section_->bytes.size());
  }

  void define(std::string name, std::int64_t value) {
    if (std::isdigit(name[0] & 0xFF) != 0) name += fmt::format(":{}", local_counts_[name]++);
    if (!defined_.insert(name).second) throw InputError(excerpt(name) + " is defined twice");
    symbols_[name] = value;
  }

  std::int64_t symbol(std::string_view text, bool needed_now) {
    if (text == ".") return here();
    std::string name(text);
    if (std::isdigit(text[0] & 0xFF) != 0 && (text.ends_with('f') || text.ends_with('b'))) {
      name.pop_back();
      name += fmt::format(":{}", local_counts_[name] - (text.ends_with('b') ? 1 : 0));
    }
    if (const auto found = symbols_.find(name); found != symbols_.end()) return found->second;
    if (!last_pass_ && !needed_now) return 0;
    throw InputError(excerpt(text) + " is neither a number nor a symbol that is defined by then");
  }

  const std::string& operand(std::size_t index) const {
    if (index >= operands_.size()) throw InputError("an operand is missing");
    return operands_[index];
  }
  void expect_operands(std::size_t count) const {
    if (operands_.size() != count) {
      throw InputError(fmt::format("expected {} operands, found {}", count, operands_.size()));
    }
  }
  /// `needed_now` is for values that decide how much is emitted.
  std::int64_t value(std::string_view text, bool needed_now = false) {
    return evaluate(text, [&](std::string_view name) { return symbol(name, needed_now); });
  }
  std::int64_t bounded(std::size_t index, std::int64_t most) {
    const std::int64_t number = value(operand(index), true);
    if (number < 0 || number > most) {
      throw InputError(fmt::format("{} is not from 0 to {}", number, most));
    }
    return number;
  }
  static int register_named(std::string_view name) {
    if (const std::optional<int> number = find_register(name)) return *number;
    throw InputError(excerpt(name) + " is not a register");
  }
  int reg(std::size_t index) const { return register_named(operand(index)); }

  void emit(std::uint64_t value, int bytes, std::int64_t times = 1) {
    if (sections_[0].bytes.size() + sections_[1].bytes.size() + bytes * times > kMaxProgramBytes) {
      throw InputError(
          fmt::format("the program exceeds the limit of {} MiB", kMaxProgramBytes / kMebibyte));
    }
    std::string& out = section_->bytes;
    const std::size_t start = out.size();
    out.resize(start + bytes * times);
    for (std::int64_t i = 0; value != 0 && i < bytes * times; ++i) {
      out[start + i] = static_cast<char>(value >> (i % bytes * 8));
    }
  }
  void emit(std::string_view name, const Fields& fields) {
    emit(last_pass_ ? encode(*find_type(name), fields) : 0, 4);
  }

  void process(const Statement& statement) {
    for (const std::string& label : statement.labels) define(label, here());
    operands_ = statement.operands;
    const std::string& name = statement.name;
    if (name.empty() || kIgnored.contains(name)) return;
    if (name.starts_with('.')) {
      directive(name);
    } else if (name == "li") {
      expect_operands(2);
      load_immediate(reg(0), value(operand(1), true));
    } else if (name == "la" || name == "lla") {
      expect_operands(2);
      const std::uint64_t offset = value(operand(1)) - static_cast<std::uint64_t>(here());
      emit("auipc", {.rd = reg(0), .immediate = bit_field(offset + 0x800, 12, 20)});
      emit("addi", {reg(0), reg(0), 0, sign_extend(offset, 12)});
    } else if (name == "lutmm_1k") {
      emit(encode(lutmm_operands()), 4);
    } else if (const InstructionType* const type = find_type(name)) {
      emit(name, fields(type->format));
    } else {
      throw InputError(excerpt(name) + " is not an instruction of RV64IM");
    }
  }

  void directive(const std::string& name) {
    if (const auto size = kDataSizes.find(name); size != kDataSizes.end()) {
      for (const std::string& text : operands_) emit_datum(value(text), size->second);
    } else if (name == ".text" || name == ".data" || name == ".bss" || name == ".section") {
      section_ = &sections_[(name == ".section" ? operand(0) : name).starts_with(".text") ? 0 : 1];
    } else if (name == ".ascii" || name == ".asciz" || name == ".string") {
      for (const std::string& text : operands_) {
        section_->bytes += unquote(text) + std::string(name == ".ascii" ? 0 : 1, '\0');
      }
    } else if (name == ".zero" || name == ".space" || name == ".skip") {
      emit(operands_.size() > 1 ? value(operand(1)) : 0, 1, bounded(0, kMaxProgramBytes));
    } else if (name == ".fill") {
      emit(value(operand(2)), static_cast<int>(bounded(1, 8)), bounded(0, kMaxProgramBytes));
    } else if (name == ".align" || name == ".p2align" || name == ".balign") {
      align(name == ".balign" ? std::max<std::int64_t>(1, bounded(0, 1 << 16))
                              : 1 << bounded(0, 16));
    } else if (name == ".equ" || name == ".set") {
      define(operand(0), value(operand(1), true));
    } else if (name == ".insn" && operand(0).starts_with('r')) {
      expect_operands(6);
      operands_[0] = operand(0).find("CUSTOM_0") == std::string::npos ? operand(0).substr(1) : "11";
      const auto word = bounded(0, 127) | bounded(1, 7) << 12 | bounded(2, 127) << 25;
      emit(encode({"", Format::kRegister, static_cast<std::uint32_t>(word)},
                  {reg(3), reg(4), reg(5)}),
           4);
    } else {
      throw InputError(excerpt(name) + " is not a directive that this assembler has");
    }
  }

  void emit_datum(std::int64_t datum, int bytes) {
    if (last_pass_ && bytes < 8 && datum >> (8 * bytes) != 0 && datum >> (8 * bytes - 1) != -1) {
      throw InputError(fmt::format("{} does not fit in {} bits", datum, 8 * bytes));
    }
    emit(datum, bytes);
  }

  /// Pads code with no-operations, and data with zeros.
  void align(std::int64_t size) {
    const std::int64_t gap = (size - here() % size) % size;
    emit(0, 1, gap % 4);
    emit(section_->executable ? find_type("addi")->pattern : 0, 4, gap / 4);
  }

  void load_immediate(int rd, std::int64_t number) {
    std::vector<std::int64_t> low_parts;
    while (number != sign_extend(number, 32)) {
      low_parts.push_back(sign_extend(number, 12));
      number = (number >> 12) + (low_parts.back() < 0 ? 1 : 0);
    }
    const int upper = bit_field(number + 0x800, 12, 20);
    if (upper != 0) emit("lui", {.rd = rd, .immediate = upper});
    if (upper == 0 || sign_extend(number, 12) != 0) {
      emit(upper == 0 ? "addi" : "addiw", {rd, upper == 0 ? 0 : rd, 0, sign_extend(number, 12)});
    }
    for (; !low_parts.empty(); low_parts.pop_back()) {
      emit("slli", {rd, rd, 0, 12});
      if (low_parts.back() != 0) emit("addi", {rd, rd, 0, low_parts.back()});
    }
  }

  /// "loc, sc, rw, ri, bits, rd". The short form leaves out loc, and may write sc as a register.
  Lutmm lutmm_operands() {
    if (operands_.size() == 5) operands_.insert(operands_.begin(), "0");
    expect_operands(6);
    const auto field = [&](std::size_t index) { return static_cast<int>(bounded(index, 31)); };
    const std::optional<int> sc = find_register(operand(1));
    return {field(0), sc ? *sc : field(1), reg(2), reg(3), field(4), reg(5)};
  }

  /// "offset(base)".
  Fields address(std::size_t index) {
    const std::string& text = operand(index);
    const std::size_t open = text.rfind('(');
    if (open == std::string::npos || !text.ends_with(')')) {
      throw InputError(excerpt(text) + " is not an address such as 8(sp)");
    }
    std::string base = text.substr(open + 1, text.size() - open - 2);
    std::erase_if(base, [](char c) { return c == ' ' || c == '\t'; });
    return {.rs1 = register_named(base), .immediate = open == 0 ? 0 : value(text.substr(0, open))};
  }

  Fields fields(Format format) {
    using enum Format;
    if (format == kFence) return {};
    if (format == kJalr && operands_.size() == 3) format = kImmediate;
    const bool has_address = format == kLoad || format == kStore || format == kJalr;
    const bool has_two = has_address || format == kLui || format == kAuipc || format == kJal;
    expect_operands(format == kSystem ? 0 : 3 - static_cast<int>(has_two));
    if (has_address) {
      Fields result = address(1);
      (format == kStore ? result.rs2 : result.rd) = reg(0);
      return result;
    }
    const auto offset_to = [&](std::size_t index) {
      return static_cast<std::int64_t>(value(operand(index)) - static_cast<std::uint64_t>(here()));
    };
    switch (format) {
      case kSystem:
        return {};
      case kRegister:
        return {reg(0), reg(1), reg(2)};
      case kBranch:
        return {0, reg(0), reg(1), offset_to(2)};
      case kJal:
        return {reg(0), 0, 0, offset_to(1)};
      case kLui:
      case kAuipc:
        return {reg(0), 0, 0, value(operand(1))};
      case kCsr:
        return {reg(0), reg(2), 0,
                kCsrs.contains(operand(1)) ? kCsrs.at(operand(1)) : value(operand(1))};
      default:
        return {reg(0), reg(1), 0, value(operand(2))};
    }
  }

  bool last_pass_ = false;
  std::array<Segment, 2> sections_;  ///< Code, and all data.
  Segment* section_ = nullptr;
  std::map<std::string, std::int64_t> symbols_;
  std::set<std::string> defined_;            ///< In this pass.
  std::map<std::string, int> local_counts_;  ///< How often each numeric label has appeared.
  std::vector<std::string> operands_;
};

}  // namespace

Executable assemble(std::string_view source) {
  if (source.size() > kMaxSourceBytes) {
    throw InputError(
        fmt::format("larger than the limit of {} MiB of assembly", kMaxSourceBytes / kMebibyte));
  }
  return Assembler().run(parse_statements(source));
}

}  // namespace lutra::csram

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gemv/code_format.h"
#include "llm/width_plan.h"

namespace lutra::csram {

/// What one token, or one inference, asks of the machine.
struct Operation {
  enum class Kind {
    kProduct,      ///< `copies` products of [rows, depth] by [depth, columns].
    kAttention,    ///< `copies` KV heads of `depth` numbers, each serving `rows` query heads.
    kLookup,       ///< `rows` reads from a table of [depth, columns].
    kElementwise,  ///< `depth` vector operations on each of `columns` floats.
  };

  Kind kind = Kind::kProduct;
  std::string name;
  std::int64_t rows = 1;
  std::int64_t depth = 1;
  std::int64_t columns = 1;
  std::int64_t copies = 1;
  int layer = -1;
  int bits = 8;

  int group_size = 0;            ///< 0: the machine's.
  double scale_bits = 16;        ///< What each group stores beside its codes.
  bool has_offsets = false;      ///< Groups have a minimum as well as a scale.
  bool has_weights = true;       ///< If not, both operands are activations, or the table is tied.
  bool beside_previous = false;  ///< It does not need the previous operation's result.
  bool last_token_only = false;
  std::optional<CodeFormat> file_format;  ///< Of its codes in a GGUF file.

  /// The weights that it stores.
  double weights() const;
  double weight_bytes(int default_group_size) const;
};

struct Workload {
  std::string name;
  bool is_llm = true;  ///< If not, a token is an inference, with no context and no prefill.
  std::vector<Operation> operations;
  /// Groups and scales are the file's or, at another width, those of `llm quantize`.
  bool gguf_groups = false;
  std::vector<std::filesystem::path> files;  ///< That it was read from.

  /// Widths are from 2 to 8.
  void set_bits(Operation& operation, int bits) const;
  void set_bits(int bits);
  void set_bits(const llm::WidthPlan& plan);
  /// Gives every matrix the machine's group size, with one 16-bit scale.
  void use_machine_groups();
  int layers() const;
  double weights() const;
  /// Over the weights of the products.
  double mean_bits() const;
};

/// A decoder-only transformer.
struct Transformer {
  std::int64_t layers = 0;
  std::int64_t width = 0;
  std::int64_t feed_forward = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_size = 0;
  std::int64_t vocabulary = 0;
  bool gated = true;
  bool tied = false;  ///< The output matrix is the embedding.
};

inline constexpr int kDefaultBits = 4;

/// At kDefaultBits. Products are named as GGUF tensors are: "blk.3.attn_q", "output".
Workload transformer_workload(std::string name, const Transformer& shape);

/// An elementwise operation.
Operation elementwise(std::string name, std::int64_t elements, int operations_each, int layer = -1);

}  // namespace lutra::csram

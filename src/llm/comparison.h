#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/bench.h"
#include "base/parallel.h"

namespace lutra::llm {

struct ComparisonParams {
  /// If empty, a seeded model of `shape` is timed with every matrix in each of `types`.
  std::filesystem::path model;
  std::string shape = "1.1b";
  std::vector<std::string> types = {"Q2_K", "Q3_K", "Q4_0", "Q4_K", "Q5_0", "Q6_K", "Q8_0"};
  /// llama-bench programs.
  std::vector<std::filesystem::path> peers;
  /// Tokens of context before the clock starts.
  int depth = 0;
  Parallel parallel = thread_pool();
};

/// Times decoding, a batch of 8 and prefill beside the memory's limit, the table kernel and peers.
void compare_speed(Bench& bench, const ComparisonParams& params);

}  // namespace lutra::llm

#pragma once

#include <vector>

#include "llm/config.h"

namespace lutra::llm {

/// Matrices that multiply the same inputs.
using Stage = std::vector<Role>;

inline const std::vector<Stage>& stages() {
  static const std::vector<Stage> all = {{Role::kQuery, Role::kKey, Role::kValue},
                                         {Role::kAttentionOutput},
                                         {Role::kGate, Role::kUp},
                                         {Role::kDown},
                                         {Role::kOutput}};
  return all;
}

}  // namespace lutra::llm

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace lutra {

/// Told that `done` of a stage's `total` steps are finished. `note` is a short status.
using Progress = std::function<void(std::string_view stage, std::int64_t done, std::int64_t total,
                                    std::string_view note)>;

/// Reports nothing.
Progress silent_progress();

/// Reports on stderr, with the time left: a bar on a terminal, a line now and then in a log.
Progress stderr_progress();

}  // namespace lutra

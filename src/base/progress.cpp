#include "base/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>
#include <string>

#include "base/stopwatch.h"

namespace lutra {
namespace {

class StderrProgress {
 public:
  void operator()(std::string_view stage, std::int64_t done, std::int64_t total,
                  std::string_view note) {
    if (stage != stage_ || done < done_) begin(stage, done);
    done_ = done;
    const double elapsed = since_begin_.seconds();
    const bool finished = done >= total;
    if (!finished && (done == first_ || elapsed - shown_at_ < (bar_ ? 0.2 : 15.0))) return;
    shown_at_ = elapsed;
    const auto seconds =
        static_cast<int>(finished ? elapsed : elapsed * (total - done) / (done - first_));
    const std::string status =
        fmt::format("{}/{}, {}:{:02} {}{}{}", done, total, seconds / 60, seconds % 60,
                    finished ? "taken" : "left", note.empty() ? "" : ", ", note);
    if (bar_) {
      bar_->set_option(indicators::option::PostfixText{status});
      bar_->set_progress(finished ? 100 : 100 * done / total);
    } else {
      fmt::print(stderr, "{}: {}\n", stage, status);
    }
  }

 private:
  void begin(std::string_view stage, std::int64_t done) {
    namespace option = indicators::option;
    stage_ = stage;
    first_ = done;
    since_begin_ = {};
    shown_at_ = 0;
    if (isatty(STDERR_FILENO)) {
      bar_ = std::make_shared<indicators::ProgressBar>(
          option::BarWidth{16}, option::PrefixText{fmt::format("{:<20}", stage)},
          option::Stream{std::cerr});
    }
  }

  std::string stage_;
  std::int64_t first_ = 0;  // A resumed stage starts above zero.
  std::int64_t done_ = 0;
  Stopwatch since_begin_;
  double shown_at_ = 0;
  std::shared_ptr<indicators::ProgressBar> bar_;
};

}  // namespace

Progress silent_progress() {
  return [](std::string_view, std::int64_t, std::int64_t, std::string_view) {};
}

Progress stderr_progress() {
  return StderrProgress{};
}

}  // namespace lutra

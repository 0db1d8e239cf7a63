#include "report/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/html.h"
#include "report/svg.h"

namespace lutra {
namespace {

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array kSeriesColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                    "#e69f00", "#56b4e9", "#555555"};
constexpr double kCharacterWidth = 6.6;

/// An axis that ends on round numbers, laid over a range of pixels.
class Scale {
 public:
  Scale(std::vector<double> values, bool logarithmic, double from, double to)
      : logarithmic_(logarithmic), from_(from), to_(to) {
    if (logarithmic) {
      has_zero_ = std::erase_if(values, [](double v) { return v <= 0; }) > 0;
      for (double& value : values) value = std::log10(value);
    }
    auto [low, high] = std::ranges::minmax(values.empty() ? std::vector{0.0} : values);
    const double margin = high > low ? (high - low) / 50 : std::max(std::abs(low), 1.0) / 20;
    low = low == 0 && !logarithmic ? 0 : low - margin;
    high += margin;
    const double rough = (high - low) / 7;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    for (const double multiple : {10, 5, 2, 1}) {
      if (multiple * decade >= rough) step_ = multiple * decade;
    }
    if (logarithmic) step_ = std::ceil(step_);
    first_ = std::floor(low / step_) - (has_zero_ ? 1 : 0);
    intervals_ = static_cast<int>(std::ceil(high / step_) - first_);
  }

  int intervals() const { return intervals_; }
  double tick_pixel(double tick) const { return std::lerp(from_, to_, tick / intervals_); }
  double pixel(double value) const {
    if (logarithmic_ && value <= 0) return from_;
    return tick_pixel((logarithmic_ ? std::log10(value) : value) / step_ - first_);
  }
  std::string tick_label(int tick) const {
    if (has_zero_ && tick == 0) return "0";
    const double value = (first_ + tick) * step_;
    return fmt::format("{:g}", logarithmic_ ? std::pow(10, value) : value);
  }

 private:
  bool logarithmic_;
  bool has_zero_ = false;
  double from_;
  double to_;
  double step_ = 1;
  double first_ = 0;  ///< In steps.
  int intervals_ = 1;
};

std::string draw_axes(const Plot& plot, const Scale& x, const Scale& y) {
  const double left = x.tick_pixel(0);
  const double right = x.tick_pixel(x.intervals());
  const double bottom = y.tick_pixel(0);
  const double top = y.tick_pixel(y.intervals());
  const auto colour = [](int tick) { return tick == 0 ? "#55606e" : "#e3e7ec"; };
  std::string markup;
  for (int tick = x.intervals(); tick >= 0; --tick) {
    const double at = x.tick_pixel(tick);
    markup +=
        svg_line(at, top, at, bottom, colour(tick)) + svg_text(at, bottom + 14, x.tick_label(tick));
  }
  for (int tick = y.intervals(); tick >= 0; --tick) {
    const double at = y.tick_pixel(tick);
    markup += svg_line(left, at, right, at, colour(tick)) +
              svg_text(left - 6, at, y.tick_label(tick), "end");
  }
  return markup + svg_text((left + right) / 2, bottom + 36, plot.x.title) +
         svg_text(12, (top + bottom) / 2, plot.y.title, "middle", -90);
}

std::string draw_dot(double x, double y, double radius, std::string_view colour,
                     std::string_view tip) {
  return fmt::format(
      "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" fill=\"{}\" "
      "fill-opacity=\"0.85\"><title>{}</title></circle>\n",
      x, y, radius, colour, escape_html(tip));
}

/// Puts each label beside its point, at the nearest height that is clear of the earlier ones.
class LabelPlacer {
 public:
  explicit LabelPlacer(double width) : width_(width) {}

  std::string place(double x, double y, std::string_view text) {
    const double length = kCharacterWidth * static_cast<double>(text.size());
    const bool to_left = x + 8 + length > width_;
    Box box{to_left ? x - 8 - length : x + 8, length, y};
    const auto collides = [&](const Box& other) {
      return std::abs(other.y - box.y) < 13 && other.left < box.left + length &&
             box.left < other.left + other.length;
    };
    for (int step = 1; std::ranges::any_of(placed_, collides); ++step) {
      box.y = y + (step % 2 == 0 ? step : -step);
    }
    placed_.push_back(box);
    const double side = to_left ? -1 : 1;
    return (std::abs(box.y - y) > 6 ? svg_line(x, y, x + 7 * side, box.y, "#9aa4b1") : "") +
           svg_text(x + 8 * side, box.y, text, to_left ? "end" : "start");
  }

 private:
  struct Box {
    double left;
    double length;
    double y;
  };
  double width_;
  std::vector<Box> placed_;
};

std::string draw_series(const PlotSeries& series, std::string_view colour, const Scale& x,
                        const Scale& y, LabelPlacer& labels) {
  std::string path;
  std::string markup;
  for (const PlotPoint& point : series.points) {
    const double px = x.pixel(point.x);
    const double py = y.pixel(point.y);
    path += fmt::format("{:.1f},{:.1f} ", px, py);
    if (point.y_error > 0) {
      markup += svg_line(px, y.pixel(point.y - point.y_error), px, y.pixel(point.y + point.y_error),
                         colour);
    }
    markup += draw_dot(px, py, series.points.size() > 30 ? 2 : 4, colour,
                       fmt::format("{} ({:.4g}, {:.4g})", point.label, point.x, point.y));
    if (series.labelled) markup += labels.place(px, py, point.label);
  }
  if (!series.joined) return markup;
  return fmt::format(
      "<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.5\"/>\n{}", path,
      colour, markup);
}

}  // namespace

std::string svg_plot(Plot plot) {
  constexpr double kLeft = 68;
  std::vector<double> xs;
  std::vector<double> ys;
  std::string legend;
  double legend_x = kLeft;
  double legend_y = 12;
  const auto colour = [](std::size_t s) { return kSeriesColours[s % kSeriesColours.size()]; };
  for (std::size_t s = 0; s < plot.series.size(); ++s) {
    PlotSeries& series = plot.series[s];
    std::erase_if(series.points,
                  [](const PlotPoint& p) { return !std::isfinite(p.x + p.y + p.y_error); });
    for (const PlotPoint& point : series.points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.y - point.y_error, point.y + point.y_error});
    }
    if (series.name.empty()) continue;
    const double length = 30 + kCharacterWidth * static_cast<double>(series.name.size());
    if (legend_x + length > plot.width) {
      legend_x = kLeft;
      legend_y += 18;
    }
    legend += draw_dot(legend_x + 4, legend_y, 4, colour(s), series.name) +
              svg_text(legend_x + 13, legend_y, series.name, "start");
    legend_x += length;
  }
  const Scale x(xs, plot.x.logarithmic, kLeft, plot.width - 24);
  const Scale y(ys, plot.y.logarithmic, plot.height - 48, legend.empty() ? 12 : legend_y + 18);
  std::string markup = draw_axes(plot, x, y) + legend;
  LabelPlacer labels(plot.width);
  for (std::size_t s = 0; s < plot.series.size(); ++s) {
    markup += draw_series(plot.series[s], colour(s), x, y, labels);
  }
  return svg_image(plot.width, plot.height, plot.y.title + " against " + plot.x.title, markup);
}

}  // namespace lutra

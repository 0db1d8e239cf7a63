#pragma once

#include <string>
#include <vector>

namespace lutra {

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::string label;   ///< Shown on hovering, and beside the point if its series is labelled.
  double y_error = 0;  ///< Half the height of its error bar.
};

struct PlotSeries {
  std::string name;  ///< For the legend. May be empty.
  std::vector<PlotPoint> points;
  bool joined = false;  ///< By a line, in the order given.
  bool labelled = false;
};

struct PlotAxis {
  std::string title;
  bool logarithmic = false;  ///< Values of 0 or less then sit at a tick of their own, marked 0.
};

struct Plot {
  PlotAxis x;
  PlotAxis y;
  std::vector<PlotSeries> series;
  int width = 720;
  int height = 420;
};

/// A scatter or line plot whose axes fit its points. Points that are not finite are left out.
std::string svg_plot(Plot plot);

}  // namespace lutra

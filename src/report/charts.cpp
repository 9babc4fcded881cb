// The report's SVG charts.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/markup.hpp"
#include "twinwalk/report/lists.hpp"
#include "twinwalk/report/report.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kMaxPoints = 5000;
constexpr std::size_t kMaxHighlightedPoints = 500;
constexpr std::size_t kMaxPointsPerLine = 1000;
constexpr std::size_t kMaxTicks = 20;
constexpr std::size_t kMaxLegendEntries = 30;
constexpr std::string_view kGray = "#b4bbc4";

std::string get_color(std::size_t index) {
  constexpr std::array kPalette{"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7",
                                "#56b4e9", "#6a3d9a", "#8c6d31", "#bcbd22", "#222222"};
  return index < kPalette.size()
             ? kPalette[index]
             : fmt::format("hsl({},60%,{}%)", index * 137 % 360, 38 + index % 3 * 10);
}

std::string render_legend_entry(std::string_view fill, std::string_view name) {
  return fmt::format("<span><i style='background:{}'></i>{}</span>", fill, escape_html(name, 60));
}

// A linear map from the data range [min_value, max_value] to the SVG coordinates [start, end].
struct Axis {
  double start;
  double end;
  double min_value = INFINITY;
  double max_value = -INFINITY;

  void extend_range(double value) {
    if (!std::isfinite(value)) return;
    min_value = std::min(min_value, value);
    max_value = std::max(max_value, value);
  }
  double operator()(double value) const {
    return start + (end - start) * (max_value > min_value && std::isfinite(value)
                                        ? (value - min_value) / (max_value - min_value)
                                        : 0.5);
  }
  // Returns about five round values in the data range, at least `min_step` apart.
  std::vector<double> compute_ticks(double min_step) const {
    if (!(max_value > min_value)) return {min_value};
    const double unit = std::pow(10, std::floor(std::log10((max_value - min_value) / 3)));
    const double unit_count = (max_value - min_value) / unit;
    const double step = std::max(min_step, unit * (unit_count > 14 ? 5 : (unit_count > 7 ? 2 : 1)));
    std::vector<double> values;
    for (std::size_t k = 0; k < kMaxTicks && (std::ceil(min_value / step) + k) * step <= max_value;
         ++k)
      values.push_back((std::ceil(min_value / step) + k) * step);
    return values;
  }
};

}  // namespace

void Report::add_line_chart(std::string_view x_label, std::string_view y_label,
                            std::span<const Series> series) {
  Axis x{60, 700};
  Axis y{200, 10};
  for (const Series& line : series) {
    for (std::size_t k = 0; k < line.values.size(); ++k) {
      x.extend_range(static_cast<double>(k + 1));
      y.extend_range(line.values[k]);
    }
  }
  if (!std::isfinite(y.min_value)) return;
  std::string svg = fmt::format(
      "<svg viewBox='0 0 720 242' role=img aria-label='{1} by {0}'><text x=380 y=238 "
      "text-anchor=middle>{0}</text>"
      "<text transform='translate(12 105) rotate(-90)' text-anchor=middle>{1}</text>",
      escape_html(x_label), escape_html(y_label));
  for (const double tick : y.compute_ticks(0)) {
    svg += fmt::format(
        "<path d='M60 {0:.1f}H700' stroke='#e1e5ea'/><text x=52 y={0:.1f} dy=4 "
        "text-anchor=end>{1:.4g}</text>",
        y(tick), tick);
  }
  for (const double tick : x.compute_ticks(1)) {
    svg += fmt::format("<text x={:.1f} y=220 text-anchor=middle>{:.0f}</text>", x(tick), tick);
  }
  std::string legend = "<div class=legend>";
  for (std::size_t s = 0; s < series.size(); ++s) {
    const std::vector<double>& values = series[s].values;
    svg += fmt::format("<polyline fill=none stroke-width=2.5 stroke='{}' points='", get_color(s));
    for (std::size_t k = 0; k < values.size(); k += 1 + values.size() / kMaxPointsPerLine) {
      svg += fmt::format("{:.1f},{:.1f} ", x(static_cast<double>(k + 1)), y(values[k]));
    }
    svg += "'/>";
    legend += render_legend_entry(get_color(s), series[s].name);
  }
  append_markup(legend + "</div>" + svg + "</svg>");
}

void Report::add_scatter_plot(const MatrixView<float>& positions,
                              std::span<const std::string> groups, const Items& items,
                              std::span<const Id> highlighted) {
  const std::vector<Id> sample = sample_rows(positions.rows(), kMaxPoints);
  highlighted = highlighted.first(std::min(highlighted.size(), kMaxHighlightedPoints));
  Axis x{10, 710};
  Axis y{490, 10};
  for (std::size_t i = 0; i < positions.rows(); ++i) {
    x.extend_range(positions(i, 0));
    y.extend_range(positions(i, 1));
  }
  const Classes classes = encode_labels(groups);
  std::string svg = "<svg viewBox='0 0 720 500' role=img aria-label='A scatter plot of the items'>";
  const double radius = sample.size() > 1000 ? 2.2 : 4;
  const auto draw_point = [&](Id i, bool is_outlined) {
    const Id group = groups.empty() ? kNoItem : classes.ids[i];
    svg += fmt::format(
        "<circle cx={:.1f} cy={:.1f} r={} fill='{}' {}><title>{} {}</title></circle>",
        x(positions(i, 0)), y(positions(i, 1)), is_outlined ? radius + 1.5 : radius,
        group == kNoItem ? std::string(kGray) : get_color(group),
        is_outlined ? "stroke=#000 stroke-width=1.5" : "opacity=.75",
        escape_html(items.get_name(i), 40), group == kNoItem ? "" : escape_html(groups[i], 20));
  };
  for (const Id i : sample) draw_point(i, false);
  for (const Id i : highlighted) draw_point(i, true);

  std::string legend = "<div class=legend>";
  for (std::size_t k = 0; k < std::min(classes.names.size(), kMaxLegendEntries); ++k) {
    legend += render_legend_entry(get_color(k), classes.names[k]);
  }
  if (classes.names.size() > kMaxLegendEntries)
    legend += fmt::format("<span>and {} more</span>", classes.names.size() - kMaxLegendEntries);
  append_markup(legend + "</div>" + svg + "</svg>");
  if (sample.size() < positions.rows()) {
    add_paragraph(fmt::format("The plot shows a sample of {} of the {} items.", sample.size(),
                              positions.rows()));
  }
}

}  // namespace twinwalk

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/results.hpp"
#include "twinwalk/io/items.hpp"

namespace twinwalk {

/// A named value, already formatted for display.
struct Statistic {
  std::string name;
  std::string value;
};

/// One displayed item: its thumbnail if it has one, its name and its label.
struct Tile {
  enum class Mark { none, hit, miss };
  Id item = 0;
  Mark mark = Mark::none;
  std::string caption;  ///< replaces the label unless empty
};

/// A row of tiles with a heading on its left.
struct TileRow {
  std::string heading;
  std::vector<Tile> tiles;
};

/// One line of a line chart.
struct Series {
  std::string name;
  std::vector<double> values;  ///< y at x = 1, 2, 3...
};

/// Builds one self-contained HTML page; each add_ call appends to it. All text is escaped.
///
/// The page stays under 10 MB for any input: long strings are truncated, scatter plots are sampled,
/// and content over the limit is omitted with a notice. Every `Items` argument must outlive the
/// report.
class Report {
 public:
  /// Rewrites a message's parameter names in a front end's syntax; see spell_parameters.
  using HintFormatter = std::function<std::string(std::string_view message)>;

  /// If `format_hint` is empty, hints are shown as they are written.
  Report(std::string_view title, std::string_view subtitle, HintFormatter format_hint = {});

  void add_heading(std::string_view text);
  void add_paragraph(std::string_view text);
  /// Appends a paragraph of advice that names parameters between backticks.
  void add_hint(std::string_view message);
  /// Appends summary statistics, side by side.
  void add_statistics(std::span<const Statistic> statistics);
  /// Appends a table whose first row is its header.
  void add_table(std::span<const std::vector<std::string>> rows);
  /// Appends a section, with its own heading, on a graph of `item_count` items.
  void add_diagnostics(const Diagnostics& diagnostics, std::size_t item_count);
  /// Appends a chart with one line per series, such as precision by rank.
  void add_line_chart(std::string_view x_label, std::string_view y_label,
                      std::span<const Series> series);
  /// Appends a scatter plot of `items` at `positions` (n × 2, in any units). `groups` is empty or
  /// has one string per item, which selects its color; "" is gray. The `highlighted` items, such as
  /// seeds, are outlined.
  void add_scatter_plot(const MatrixView<float>& positions, std::span<const std::string> groups,
                        const Items& items, std::span<const Id> highlighted = {});
  /// Appends rows of `items`, such as the top members of each cluster; at most 40 tiles per row.
  void add_tile_rows(std::span<const TileRow> rows, const Items& items);
  /// Appends the tile of `query`, an index into `queries`, beside `rows` of its results.
  void add_query_results(Id query, const Items& queries, std::span<const TileRow> rows,
                         const Items& items);

  /// Returns the complete document.
  std::string render_html() const;

 private:
  void append_markup(const std::string& markup);
  std::string render_thumbnail(Id item, const Items& items);
  std::string render_tile(const Tile& tile, const Items& items);
  std::string render_tile_rows(std::span<const TileRow> rows, const Items& items);

  HintFormatter format_hint_;
  std::string title_;
  std::string body_;
  std::string thumbnail_styles_;
  std::map<std::pair<const Items*, Id>, std::string> thumbnail_cache_;
  bool is_truncated_ = false;
};

}  // namespace twinwalk

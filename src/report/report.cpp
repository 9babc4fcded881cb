#include "twinwalk/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "report/markup.hpp"

namespace twinwalk {
namespace {

// Together, the two byte limits keep the page under 10 MB.
constexpr std::size_t kMaxBodyBytes = 3'000'000;
constexpr std::size_t kMaxThumbnailBytes = 6'500'000;
// With less space than this left, no more images are decoded.
constexpr std::size_t kMinFreeThumbnailBytes = 20'000;
constexpr std::size_t kMaxTilesPerRow = 40;
// Below this recall of approximate search, the report suggests exact search.
constexpr double kLowRecallThreshold = 0.9;

// A miss is marked by a cross as well as by its color.
constexpr std::string_view kStyle = R"(
body{font:15px/1.45 system-ui,sans-serif;color:#1d2430;background:#fff;max-width:1080px;margin:0 auto;padding:20px 24px 60px;overflow-wrap:anywhere}
h1{font-size:26px;margin:0}h2{font-size:19px;margin:28px 0 8px;padding-top:14px;border-top:1px solid #e1e5ea}
p{margin:6px 0}.muted,dt{color:#5b6675}
dl{display:flex;flex-wrap:wrap;gap:10px;margin:14px 0}dl div{background:#f3f5f8;border-radius:6px;padding:8px 14px}
dt{font-size:13px}dd{margin:0;font-size:20px;font-weight:600}
table{display:block;overflow-x:auto;border-collapse:collapse;margin:14px 0;font-size:14px;font-variant-numeric:tabular-nums}
td,th{padding:3px 20px 3px 0;text-align:left;white-space:nowrap;border-bottom:1px solid #e1e5ea}
.query{display:flex;gap:16px;align-items:center;padding:8px 0;border-bottom:1px solid #eef0f3}
.query>div+div{min-width:0;flex:1}.row{display:flex;gap:8px;align-items:center;margin:4px 0}
.row>b{flex:0 0 96px;font-size:13px;white-space:pre-line}.row>div{display:flex;flex-wrap:wrap;gap:4px}
.tile{position:relative;flex:none;width:60px;padding:2px;font-size:11px;line-height:1.25;text-align:center;border:2px solid #d5dae1;border-radius:5px}
.tile span{display:block;overflow:hidden;white-space:nowrap;text-overflow:ellipsis}
.tile.text{width:auto;min-width:52px;max-width:150px;padding:2px 6px;font-size:12px}
.tile i{display:block;height:60px;background:center/contain no-repeat}
.hit{border-color:#1a8f5c}.miss{border-color:#d5442f;background:#fdf0ee}
.miss::after{content:"×";position:absolute;top:0;right:0;padding:0 3px;background:#d5442f;color:#fff}
svg{display:block;width:100%;max-width:720px;font-size:12px}svg text{fill:#5b6675}
.legend{display:flex;flex-wrap:wrap;gap:2px 16px;font-size:13px}
.legend i{display:inline-block;width:10px;height:10px;margin-right:5px;border-radius:5px}
)";

std::string encode_base64(std::string_view bytes) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t offset = 0; offset < bytes.size(); offset += 3) {
    const std::string_view triplet = bytes.substr(offset, 3);
    std::uint32_t bits = 0;
    for (std::size_t k = 0; k < triplet.size(); ++k)
      bits |= static_cast<unsigned char>(triplet[k]) << (16 - 8 * k);
    for (std::size_t k = 0; k < 4; ++k)
      text += k <= triplet.size() ? kAlphabet[bits >> (18 - 6 * k) & 63] : '=';
  }
  return text;
}

}  // namespace

std::string escape_html(std::string_view text, std::size_t max_bytes) {
  while (max_bytes > 0 && max_bytes < text.size() && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  std::string escaped;
  for (const unsigned char c : text.substr(0, max_bytes)) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += c < ' ' && c != '\n' ? ' ' : static_cast<char>(c);
    }
  }
  return max_bytes < text.size() ? escaped + "…" : escaped;
}

Report::Report(std::string_view title, std::string_view subtitle, HintFormatter format_hint)
    : format_hint_(std::move(format_hint)),
      title_(escape_html(title)),
      body_(
          fmt::format("<h1>{}</h1><p class=muted>{}</p>\n", title_, escape_html(subtitle, 1000))) {}

void Report::append_markup(const std::string& markup) {
  if (body_.size() + markup.size() <= kMaxBodyBytes) {
    body_ += markup + '\n';
  } else {
    is_truncated_ = true;
  }
}

void Report::add_heading(std::string_view text) {
  append_markup("<h2>" + escape_html(text) + "</h2>");
}

void Report::add_paragraph(std::string_view text) {
  append_markup("<p>" + escape_html(text, 2000) + "</p>");
}

void Report::add_hint(std::string_view message) {
  add_paragraph(format_hint_ ? format_hint_(message) : std::string(message));
}

void Report::add_statistics(std::span<const Statistic> statistics) {
  std::string markup = "<dl>";
  for (const auto& [name, value] : statistics) {
    markup +=
        fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escape_html(name), escape_html(value));
  }
  append_markup(markup + "</dl>");
}

void Report::add_table(std::span<const std::vector<std::string>> rows) {
  std::string markup = "<table>";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    markup += "<tr>";
    for (const std::string& field : rows[i])
      markup += (i == 0 ? "<th>" : "<td>") + escape_html(field);
  }
  append_markup(markup + "</table>");
}

void Report::add_diagnostics(const Diagnostics& diagnostics, std::size_t item_count) {
  add_heading("Graph diagnostics");
  const double largest_fraction = static_cast<double>(diagnostics.largest_component) /
                                  static_cast<double>(std::max<std::size_t>(item_count, 1));
  std::vector<Statistic> statistics{
      {"Components", std::to_string(diagnostics.components)},
      {"Items in the largest",
       fmt::format("{} ({:.1f}%)", diagnostics.largest_component, 100 * largest_fraction)},
      {"Items with a duplicate", std::to_string(diagnostics.duplicates)},
      {"Neighbor recall",
       diagnostics.recall ? fmt::format("{:.1f}%", 100 * *diagnostics.recall) : "exact"}};
  if (!diagnostics.search.empty()) {
    statistics.push_back({"Neighbor search", std::string(diagnostics.search)});
  }
  if (!diagnostics.solver.empty())
    statistics.push_back({"Solver", std::string(diagnostics.solver)});
  add_statistics(statistics);
  if (diagnostics.components > 1) {
    add_hint(
        "Diffusion does not cross between connected components. If related items are in different "
        "components, increase `neighbors`.");
  }
  if (diagnostics.recall.value_or(1) < kLowRecallThreshold) {
    add_hint("Approximate search missed many true neighbors; try `exact`.");
  }
}

// Each thumbnail is embedded once, as a CSS class that all of the item's tiles use.
std::string Report::render_thumbnail(Id item, const Items& items) {
  if (!items.thumbnail) return {};
  const auto [entry, inserted] = thumbnail_cache_.try_emplace({&items, item});
  if (!inserted || thumbnail_styles_.size() + kMinFreeThumbnailBytes > kMaxThumbnailBytes) {
    return entry->second;
  }
  const std::string bytes = items.thumbnail(item);
  if (bytes.empty() || thumbnail_styles_.size() + 2 * bytes.size() > kMaxThumbnailBytes) return {};
  thumbnail_styles_ += fmt::format(
      ".tile .p{}{{background-image:url(data:image/{};base64,{})}}\n", thumbnail_cache_.size(),
      bytes.starts_with("\x89PNG") ? "png" : "jpeg", encode_base64(bytes));
  return entry->second = fmt::format("<i class=p{}></i>", thumbnail_cache_.size());
}

std::string Report::render_tile(const Tile& tile, const Items& items) {
  const std::string name = escape_html(
      items.names.empty() ? "#" + items.get_name(tile.item) : items.names[tile.item], 120);
  const bool shows_label = tile.caption.empty() && !items.labels.empty();
  const std::string caption = escape_html(shows_label ? items.labels[tile.item] : tile.caption, 80);
  const std::string image = render_thumbnail(tile.item, items);
  const char* mark_class =
      tile.mark == Tile::Mark::hit ? " hit" : (tile.mark == Tile::Mark::miss ? " miss" : "");
  return fmt::format(
      "<div class='tile{0}{1}' title='{2}\n{3}'>{4}<span dir=auto>{2}</span><span class=muted "
      "dir=auto>{3}</span></div>",
      mark_class, image.empty() ? " text" : "", name, caption, image);
}

std::string Report::render_tile_rows(std::span<const TileRow> rows, const Items& items) {
  std::string markup;
  for (const TileRow& row : rows) {
    markup += "<div class=row><b>" + escape_html(row.heading) + "</b><div>";
    for (std::size_t j = 0; j < std::min(row.tiles.size(), kMaxTilesPerRow); ++j)
      markup += render_tile(row.tiles[j], items);
    markup += "</div></div>";
  }
  return markup;
}

void Report::add_tile_rows(std::span<const TileRow> rows, const Items& items) {
  for (std::size_t i = 0; i < rows.size() && !is_truncated_; ++i) {
    append_markup(render_tile_rows(rows.subspan(i, 1), items));
  }
}

void Report::add_query_results(Id query, const Items& queries, std::span<const TileRow> rows,
                               const Items& items) {
  const std::string query_tile = render_tile({query}, queries);
  append_markup(fmt::format("<div class=query>{}<div>{}</div></div>", query_tile,
                            render_tile_rows(rows, items)));
}

std::string Report::render_html() const {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>"
      "<meta name=viewport content='width=device-width,initial-scale=1'>"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
      "style-src 'unsafe-inline'\">"
      "<title>{}</title>\n<style>{}{}</style>\n{}{}</html>\n",
      title_, kStyle, thumbnail_styles_, body_,
      is_truncated_ ? "<p class=muted>The report is truncated to limit its size.</p>" : "");
}

}  // namespace twinwalk

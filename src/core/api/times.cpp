#include "core/api/times.h"

#include <cmath>

#include "core/api/r_code.h"
#include "core/base/error.h"
#include "core/base/math.h"
#include "core/data/calendar.h"

namespace histboost::api {
namespace {

// Reads text from left to right. A part that is not as it should be gives NaN, which passes on to the result.
class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  bool is_done() const { return rest_.empty(); }

  bool skip(std::string_view mark) {
    if (rest_.substr(0, mark.size()) != mark) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  // Since 1970.
  double days() {
    const double year = digits(4, 4, 9999);
    const double month = skip("-") ? digits(1, 2, 12) : kNaN;
    const double day = skip("-") ? digits(1, 2, 31) : kNaN;
    const double days = first_day(year, month) + day - 1;
    return month >= 1 && day >= 1 && days < first_day(year, month + 1) ? days : kNaN;
  }

  // In seconds, which are added up in R's order.
  double clock() {
    const double hours = digits(1, 9, HUGE_VAL);
    const double minutes = skip(":") ? digits(2, 2, 59) : kNaN;
    return 3600 * hours + 60 * minutes + (skip(":") ? seconds() : 0);
  }

  // In seconds ahead of UTC.
  double offset() {
    skip(" ");
    if (skip("Z") || skip("UTC")) return 0;
    const double sign = skip("+") ? 1 : (skip("-") ? -1 : kNaN);
    const double hours = digits(2, 2, 99);
    skip(":");
    return sign * (3600 * hours + (is_done() ? 0 : 60 * digits(2, 2, 59)));
  }

 private:
  // Years that start in March end with their leap day, and their months' lengths repeat after five.
  static double first_day(double year, double month) {
    const double years = month < 3 ? year - 1 : year;
    const double months = month < 3 ? month + 9 : month - 3;
    const double leap_days = std::floor(years / 4) - std::floor(years / 100) + std::floor(years / 400);
    return 365 * years + leap_days + std::floor((153 * months + 2) / 5) - 719468;
  }

  double digits(size_t fewest, size_t most, double highest) {
    const size_t count = std::min({rest_.find_first_not_of("0123456789"), rest_.size(), most});
    double value = 0;
    for (const char digit : rest_.substr(0, count)) value = 10 * value + (digit - '0');
    rest_.remove_prefix(count);
    return count >= fewest && value <= highest ? value : kNaN;
  }

  double seconds() {
    const std::string_view start = rest_;
    const double whole = digits(2, 2, 59);
    if (std::isnan(whole) || !skip(".")) return whole;
    if (std::isnan(digits(1, 18, HUGE_VAL))) return kNaN;
    return parse_as_r(std::string(start.substr(0, start.size() - rest_.size()))).value_or(kNaN);
  }

  std::string_view rest_;
};

double read_instant(TimeReader& reader, const Label& zone) {
  const double days = reader.days();
  const double clock = reader.skip("T") || reader.skip(" ") ? reader.clock() : 0;
  const double seconds = clock <= kSecondsInDay ? days * kSecondsInDay + clock : kNaN;
  if (!reader.is_done()) return seconds - reader.offset();
  if (zone && !std::isnan(seconds)) fail("a time needs its offset from UTC, since the model's are in ", *zone);
  return seconds;
}

}  // namespace

double parse_time(std::string_view text, FeatureKind kind, const Label& zone) {
  if (text.empty()) return kNaN;
  TimeReader reader(text);
  double value = kind == FeatureKind::duration ? reader.clock() : read_instant(reader, zone);
  if (kind == FeatureKind::date) value = std::fmod(value, kSecondsInDay) == 0 ? value / kSecondsInDay : kNaN;
  if (std::isnan(value) || !reader.is_done()) {
    fail("\"", text, "\" is not a ", kFeatureKindNames[static_cast<size_t>(kind)], " in the form of ISO 8601");
  }
  return value;
}

}  // namespace histboost::api

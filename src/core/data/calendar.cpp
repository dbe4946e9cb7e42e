#include "core/data/calendar.h"

#include <cmath>

#include "core/base/math.h"

namespace histboost {
namespace {

constexpr double kFarthestSecond = 1e14;

// From 0 for the first of March. A year that starts then ends with any leap day, and so does a cycle of four years or
// of four centuries, which have 1,461 and 146,097 days.
double day_from_march(double days) {
  const auto within = [](double day, double in_four) {
    return day - std::floor(in_four * std::floor((4 * day + 3) / in_four) / 4);
  };
  return within(within(days + 719468, 146097), 1461);
}

}  // namespace

double calendar_part(Derivation part, double seconds) {
  if (!(std::abs(seconds) < kFarthestSecond)) return kNaN;
  const double days = std::floor(seconds / kSecondsInDay);
  if (part == Derivation::hour) return std::floor(seconds / 3600) - 24 * days;
  if (part == Derivation::minute_of_day) return std::floor(seconds / 60) - 1440 * days;
  if (part == Derivation::weekday) return days + 4 - 7 * std::floor((days + 3) / 7);
  const double day = day_from_march(days);
  if (part == Derivation::day_of_year) return day < 306 ? day + 61 : day - 305;
  const double month = std::floor((5 * day + 2) / 153);  // from March on, every five months have 153 days
  if (part == Derivation::month) return month < 10 ? month + 3 : month - 9;
  return day + 1 - std::floor((153 * month + 2) / 5);
}

}  // namespace histboost

#pragma once

#include "core/data/schema.h"

namespace histboost {

// A part of the calendar, given the whole seconds since the start of 1970 by a clock on the wall.
//   weekday        1 for Monday, to 7 for Sunday
//   month          1 to 12
//   day_of_month   1 to 31
//   day_of_year    1 to 366, as in a leap year, so that a holiday has the same number in every year
//   hour           0 to 23
//   minute_of_day  0 to 1,439
// It is missing for a time that is missing, infinite, or millions of years away.
double calendar_part(Derivation part, double seconds);

constexpr double kSecondsInDay = 24 * 60 * 60;

}  // namespace histboost

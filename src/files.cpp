// What R cannot tell about a file.

#include <filesystem>
#include <string>
#include <system_error>

// Whether it is a pipe, a socket or a device, or a link to one.
// [[Rcpp::export(rng = false)]]
bool core_is_special_file(const std::string& path) {
  std::error_code ignored;  // a file that cannot be examined is not special
  return std::filesystem::is_other(path, ignored);
}

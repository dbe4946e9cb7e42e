#include "core/model/file/host.h"

#include "core/model/file/parts.h"

namespace histboost::model_file {

Field host_entry(const Field& list, std::string_view name) {
  const std::vector<Field> names = list["with"]["names"]["values"].items();
  const auto* entries = list["values"].get<Array>();
  for (size_t i = 0; entries != nullptr && i < std::min(names.size(), entries->items.size()); ++i) {
    const auto* own = names[i].get<std::string>();
    if (own != nullptr && *own == name) return Field(&entries->items[i], name);
  }
  return Field(nullptr, name);
}

void complete_from_host(Model& model, const Field& host) {
  const auto numbers = [](const Field& list, const char* name) { return host_entry(list, name)["values"].numbers(); };
  if (model.intercept.empty()) model.intercept = numbers(host, "intercept");
  for (const double missing : numbers(host, "missing")) model.missing = missing;
  for (const int32_t rounds : host_entry(host, "averaged_rounds")["values"].indices()) {
    model.averaged_rounds = std::max(rounds, 0);
  }
  model.sorts_quantiles |= host_entry(host_entry(host, "response"), "names").exists();
  if (const Field rules = host_entry(host_entry(host, "schema"), "lightgbm"); rules.exists()) {
    const auto flags = [&](const char* name) {
      std::vector<int32_t> own = host_entry(rules, name)["values"].indices();
      if (own.empty()) own.resize(model.schema.size());
      return own;
    };
    model.lightgbm = {flags("zero_is_missing"), flags("has_number_labels"), flags("has_large_codes")};
  }
  if (const Field unfolded = host_entry(host, "unfolded"); unfolded.exists()) {
    unfold_intercept(model, numbers(unfolded, "start"), numbers(unfolded, "values"));
  }
}

}  // namespace histboost::model_file

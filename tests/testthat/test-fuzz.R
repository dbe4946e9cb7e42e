# Seeded cases of the kind that tools/fuzz searches through. docs/checks.md describes both.

for (name in names(fuzz_targets)) {
  test_that(paste("random edits are refused, or give what can be saved, loaded and used:", name), {
    allow_constant_models()
    target <- new_fuzz_target(name)
    inputs <- withr::with_seed(1, replicate(40, as.raw(sample(0:255, 7, replace = TRUE)), simplify = FALSE))
    outcomes <- vapply(inputs, run_fuzz_case, "", target = target)
    expect_true(all(c("refused", "used") %in% outcomes))
  })
}

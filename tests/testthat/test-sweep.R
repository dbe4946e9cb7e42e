for (seed in 1:12) {
  test_that(paste("a random case is sound, and the same on every back end, with seed", seed), {
    allow_constant_models()
    skip_if_not_installed("Matrix")
    expect_identical(sweep_one(seed, most_cells = 1e5)$faults, character())
  })
}

# A fit with no `seed` draws one from R's generator. This makes those the same on every run.
set.seed(1)

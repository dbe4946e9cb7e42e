/* Scores histboost's models with no R, and with the bits that R's predict() gives.
 *
 * Any number of threads may use one model at once, until it is freed. Each call works on the thread that made it.
 * A function that can fail returns 0 or NULL if it does, and then writes the reason to `error`, which may be NULL.
 * None aborts, throws or prints, and none keeps a pointer that it was given. All text is UTF-8. */

#ifndef HISTBOOST_H
#define HISTBOOST_H

#include <stddef.h>

#if defined(_WIN32) && defined(histboost_EXPORTS)
#define HISTBOOST_API __declspec(dllexport)
#elif defined(_WIN32)
#define HISTBOOST_API
#else
#define HISTBOOST_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct histboost_model histboost_model;

typedef struct histboost_error {
  char message[512];
} histboost_error;

/* These read the UBJSON that xgb.save() writes, in histboost or in XGBoost. */
HISTBOOST_API histboost_model* histboost_load(const char* path, histboost_error* error);
HISTBOOST_API histboost_model* histboost_load_bytes(const void* bytes, size_t size, histboost_error* error);
HISTBOOST_API void histboost_free(histboost_model* model);

/* A model's lists of names. Where it has none for its features or outputs, they are "1", "2" and so on. */
enum {
  HISTBOOST_INPUTS,   /* the columns that a table needs, with any term of a formula that only R can compute */
  HISTBOOST_FEATURES, /* what SHAP values are for */
  HISTBOOST_OUTPUTS,  /* the classes, targets, quantiles or parameters that have a prediction each */
  HISTBOOST_CLASSES   /* the labels of the response, if any; of two, the prediction is the chance of the second */
};

HISTBOOST_API size_t histboost_count(const histboost_model* model, int list);
/* A name lasts as long as its model. Past the end of the list it is NULL. */
HISTBOOST_API const char* histboost_name(const histboost_model* model, int list, size_t index);

/* Exactly one of `numbers` and `labels` has a value for each row, and the other is NULL.
 * A number that is NaN is missing, and so is a label that is NULL. TRUE is 1 and FALSE is 0.
 * Dates are days since 1970, and times and durations are seconds. They may also be labels, such as "2024-01-31",
 * "2024-01-31T09:30:00Z" and "1:30:00". Free text is given as labels. */
typedef struct histboost_column {
  const char* name;
  const double* numbers;
  const char* const* labels;
} histboost_column;

/* Columns may come in any order, and those that the model does not need are ignored. If they have no names, or the
 * model has none, they must be just its inputs, in order. */
typedef struct histboost_table {
  size_t rows;
  const histboost_column* columns;
  size_t column_count;
  /* R's `base_margin`, which is added to any offset in the formula: none, one for each row, or rows x outputs. */
  const double* offsets;
  size_t offset_count;
} histboost_table;

/* What to compute for each row. The predictions of a "dist:" model are its parameters, with the mean first. The margins
 * of "ordinal:logistic" are its score and then its cut points. */
enum {
  HISTBOOST_RESPONSE, /* a prediction for each output, or from "multi:softmax" the number of a class, from 0 */
  HISTBOOST_MARGIN,   /* a margin for each output */
  HISTBOOST_SHAP      /* for each output in turn, a SHAP value for each feature and then the intercept */
};

/* How many numbers that is for one row. */
HISTBOOST_API size_t histboost_width(const histboost_model* model, int kind);

/* Writes one row's numbers after another's to `result`, which has room for `capacity` of them. Returns 1 on success. */
HISTBOOST_API int histboost_predict(const histboost_model* model, int kind, const histboost_table* table,
                                    double* result, size_t capacity, histboost_error* error);

#ifdef __cplusplus
}
#endif

#endif

# Builds and runs the core's tests, with the objects of a package build. Start it in the repository's root.

# Where the package was compiled, where the program goes, and any flags that its objects need of other code.
BUILD = src
OUT = .rlib/core-tests
FLAGS =
CXX := $(shell R CMD config CXX17)

.PHONY: test
test: $(OUT)/run
	$< --gtest_brief=1

include $(BUILD)/Makevars
-include $(OUT)/tests.d

CORE = $(addprefix $(BUILD)/,$(filter-out units/glue.o,$(OBJECTS)))
TESTS = $(sort $(wildcard tests/core/*_test.cpp))

# The core comes first, so that the linker keeps its optimised copies of inline functions.
$(OUT)/run: $(CORE) $(OUT)/tests.o
	$(CXX) $(FLAGS) $^ -lgmock -lgtest $(PKG_LIBS) -o $@

# As one unit and unoptimised, since compiling takes far longer than running, and mostly goes on library headers.
$(OUT)/tests.o: tests/core $(BUILD)/units/base.cpp
	mkdir -p $(OUT)
	$(CXX) -std=c++17 -Isrc $(HOST_FLAGS) $(FLAGS) -O0 -Wall -Wextra -MMD -MP $(TESTS:%=-include %) \
	  -c tests/core/main.cpp -o $@

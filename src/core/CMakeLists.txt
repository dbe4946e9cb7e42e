# The C library that scores models with no R. See vignettes/deployment.Rmd.
cmake_minimum_required(VERSION 3.21)
project(histboost C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2) # as R has it
find_package(Threads REQUIRED)
include(GNUInstallDirs)

add_library(histboost SHARED)

# Adds the files of a folder that match some patterns. As in R's build, they are compiled as one unit, since they would
# otherwise spend half their time on the same headers.
function(add_unit folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${folder}/\\1.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(histboost PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endfunction()

# Only what scoring needs.
add_unit(base *)
add_unit(params *)
add_unit(format *)
add_unit(data alphabet batch bin_rows binner calendar cuts derived lexicon page sparse_rows)
add_unit(objective * ranking/*)
add_unit(model * file/*)
add_unit(predict *)
add_unit(cpu partition/* predict/*)
add_unit(gpu absent)
add_unit(linear predict)
add_unit(boost margins predictor)
add_unit(api *)

set_target_properties(histboost PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_MODE GROUP CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON SOVERSION 1 PUBLIC_HEADER api/histboost.h)
target_include_directories(histboost PRIVATE .. INTERFACE api)
# These are `configure`'s flags. A fused multiply-add rounds differently, so the bits would not be R's.
target_compile_options(histboost PRIVATE -ffp-contract=off -fno-trapping-math -fopenmp-simd)
target_link_libraries(histboost PRIVATE Threads::Threads)
install(TARGETS histboost)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(../../tests/c-library tests)
endif()

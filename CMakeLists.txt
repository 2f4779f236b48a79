cmake_minimum_required(VERSION 3.20)
file(STRINGS pyneuro/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(pyneuro VERSION ${version} LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(PYNEURO_WERROR "Treat warnings as errors" OFF)
option(PYNEURO_EMULATE_512 "Add 64-byte kernels that run on any AVX2 CPU, for tests" OFF)
set(PYNEURO_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "pyneuro needs GCC 12 or Clang 14 or later. On Windows use clang-cl or MinGW.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move AVX code into the baseline path.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

include_directories(csrc)
if(MSVC)
  add_compile_options(/W4 /clang:-ffp-contract=off)
else()
  add_compile_options(-Wall -Wextra -ffp-contract=off)
endif()
if(PYNEURO_WERROR)
  add_compile_options(-Werror)
endif()

set(kernel_optimization -O2)  # the kernels are unrolled by hand; -O3 only makes them larger
if(PYNEURO_SANITIZE)
  set(kernel_optimization -Og)
  add_compile_options(-Og -g1 -fsanitize=${PYNEURO_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PYNEURO_SANITIZE})
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/csrc/(bindings|capi|kernels)/")
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS csrc/kernels/*.cpp)
add_library(pyneuro_core STATIC ${core_sources})
find_package(Threads REQUIRED)
target_link_libraries(pyneuro_core PUBLIC Threads::Threads)

# Compiles the kernels for a level, with vectors of `bytes` and any further flags.
function(add_kernels level bytes)
  add_library(kernels_${level} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${level} PRIVATE
    PYNEURO_LEVEL=${level} PYNEURO_VECTOR_BYTES=${bytes})
  # Their vectors cross no ABI.
  target_compile_options(kernels_${level} PRIVATE
    -Wno-psabi $<$<CONFIG:Release>:${kernel_optimization}> ${ARGN})
  target_sources(pyneuro_core PRIVATE $<TARGET_OBJECTS:kernels_${level}>)
  target_compile_definitions(pyneuro_core PUBLIC PYNEURO_HAS_${level})
endfunction()

add_kernels(baseline 16)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" PYNEURO_X86_64)
if(PYNEURO_X86_64)
  add_kernels(avx2 32 -mavx2 -mfma)
  # GCC 12 mistakes the undefined vectors in its own AVX-512 header for uninitialised ones.
  add_kernels(avx512 64 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl -mavx512bw
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  if(PYNEURO_EMULATE_512)
    add_kernels(emulated512 64 -mavx2 -Og)
  endif()
endif()

add_subdirectory(csrc/capi)

if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
  pybind11_add_module(_core ${binding_sources})
  target_link_libraries(_core PRIVATE pyneuro_core)
  target_compile_definitions(_core PRIVATE
    PYNEURO_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

  enable_language(C)
  find_package(Cython MODULE REQUIRED)
  include(UseCython)
  cython_transpile(csrc/bindings/terms.pyx LANGUAGE C MODULE_NAME pyneuro._terms
    OUTPUT_VARIABLE terms_source)
  python_add_library(_terms MODULE WITH_SOABI ${terms_source})
  target_compile_options(_terms PRIVATE -w)  # the C is generated
  install(TARGETS _core _terms DESTINATION pyneuro)
endif()

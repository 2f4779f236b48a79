# libpyneuro: the core behind a C header, and its package for find_package(pyneuro).
file(GLOB capi_sources CONFIGURE_DEPENDS *.cpp)
add_library(pyneuro SHARED ${capi_sources})
add_library(pyneuro::pyneuro ALIAS pyneuro)
target_link_libraries(pyneuro PRIVATE pyneuro_core)
target_compile_definitions(pyneuro PRIVATE PYNEURO_BUILDING PYNEURO_VERSION="${PROJECT_VERSION}")
target_include_directories(pyneuro PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
if(APPLE)
  target_link_options(pyneuro PRIVATE "LINKER:-exported_symbol,_pyneuro_*")
elseif(UNIX)
  # The pool's threads outlive a dlclose, so their code must too.
  target_link_options(pyneuro PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/symbols.map" "LINKER:-z,nodelete")
elseif(MINGW)
  target_link_options(pyneuro PRIVATE -static)  # so that no runtime DLL must go with it
endif()

if(SKBUILD)  # inside the Python package; a wheel can hold no links, so there is no version
  set(bin pyneuro/lib)
  set(lib pyneuro/lib)
  set(include pyneuro/include)
else()
  include(GNUInstallDirs)
  set(bin ${CMAKE_INSTALL_BINDIR})
  set(lib ${CMAKE_INSTALL_LIBDIR})
  set(include ${CMAKE_INSTALL_INCLUDEDIR})
  set_target_properties(pyneuro PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(pyneuroConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS pyneuro EXPORT pyneuro
  RUNTIME DESTINATION ${bin} LIBRARY DESTINATION ${lib} ARCHIVE DESTINATION ${lib}
  INCLUDES DESTINATION ${include})
install(FILES include/pyneuro.h DESTINATION ${include})
install(EXPORT pyneuro NAMESPACE pyneuro:: FILE pyneuroConfig.cmake DESTINATION ${lib}/cmake/pyneuro)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pyneuroConfigVersion.cmake DESTINATION ${lib}/cmake/pyneuro)
